from math import ceil
from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from redis import RedisError
from unfold.forms import AuthenticationForm

from policies import logins
from reach_core.clients import client_address


class ThrottledLoginForm(AuthenticationForm):  # type: ignore[misc]
    def clean(self) -> Any:
        name, address = self.cleaned_data.get("username"), client_address(self.request.META)
        if not name or not self.cleaned_data.get("password"):
            return super().clean()
        try:
            if seconds := logins.seconds_to_wait(name, address):
                message = _("Too many failed attempts. Try again in %(minutes)d min.")
                raise ValidationError(message, "throttled", {"minutes": ceil(seconds / 60)})
            try:
                cleaned = super().clean()
            except ValidationError:
                logins.failed(name, address)
                raise
            logins.succeeded(name, address)
        except RedisError:
            raise ValidationError(_("Nobody can log in while Redis is down.")) from None
        return cleaned


admin.site.login_form = ThrottledLoginForm
