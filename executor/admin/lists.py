"""What the console's lists take from Django's admin, and what they leave."""

from typing import Any

from django.http import Http404, HttpRequest
from unfold.admin import ModelAdmin


class ListAdmin(ModelAdmin):  # type: ignore[misc]
    actions = None
    list_per_page = 50

    def lookup_allowed(self, lookup: str, *args: Any, **kwargs: Any) -> bool:
        """Django lets an address filter by any column, which would reveal those not shown."""
        return lookup.removesuffix("__exact").removesuffix("__isnull") in self.list_filter

    def history_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Changes are in the audit log, not in Django's."""
        raise Http404


class CallsAdmin(ListAdmin):
    """Calls are never added, edited or deleted here. `has_module_permission` says who sees them."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(self.has_module_permission(request))

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission
