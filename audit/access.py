"""Who may read which part of the log. Every page, export and chart asks here."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from guardian.shortcuts import get_objects_for_user

from audit.models import Record, Rollup


@dataclass(frozen=True)
class Scope:
    # The names of the tools whose records may be read, by `tool_ref`. None is the whole log.
    tools: dict[int, str] | None = None

    @property
    def is_whole(self) -> bool:
        return self.tools is None

    @property
    def is_empty(self) -> bool:
        return self.tools == {}

    def condition(self) -> Q:
        if self.tools is None:
            return Q()
        # The ref decides, since a name can be reused. The name is what the log is indexed by.
        return Q(tool_ref__in=list(self.tools), tool_id__in=list(self.tools.values()))

    def records(self) -> QuerySet[Record]:
        return Record.objects.filter(self.condition())

    def rollups(self) -> QuerySet[Rollup]:
        return Rollup.objects.filter(self.condition())


def scope_of(user: Any) -> Scope:
    if not user.is_active:
        return Scope({})
    if user.has_perm("audit.view_record"):
        return Scope()
    return Scope(dict(get_objects_for_user(user, "registry.audit_tool").values_list("pk", "name")))


def visible_records(user: Any) -> QuerySet[Record]:
    return scope_of(user).records()
