"""Django's page for changing one's own password, with a record of the change."""

from typing import Any

from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest

from policies.accounts import record_new_password

_change_password = admin.site.password_change


def change_own_password(request: HttpRequest, extra_context: Any = None) -> Any:
    name = request.user.get_username()
    with transaction.atomic():
        response = _change_password(request, extra_context)
        if request.method == "POST" and response.status_code == 302:
            record_new_password(name, name)
    return response


admin.site.password_change = change_own_password  # type: ignore[method-assign]
