"""Who may read which part of the log. Every page, export and chart asks here."""

from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from guardian.shortcuts import get_objects_for_user

from audit.models import Record, Rollup

M = TypeVar("M", bound=Model)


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

    def records(self) -> QuerySet[Record]:
        return self._narrow(Record.objects.all())

    def rollups(self) -> QuerySet[Rollup]:
        return self._narrow(Rollup.objects.all())

    def _narrow(self, rows: QuerySet[M]) -> QuerySet[M]:
        if self.tools is None:
            return rows
        # The ref decides, since a name can be reused. The name is what the log is indexed by.
        return rows.filter(tool_ref__in=list(self.tools), tool_id__in=list(self.tools.values()))


def scope_of(user: Any) -> Scope:
    if not user.is_active:
        return Scope({})
    if user.has_perm("audit.view_record"):
        return Scope()
    return Scope(dict(get_objects_for_user(user, "registry.audit_tool").values_list("pk", "name")))


def visible_records(user: Any) -> QuerySet[Record]:
    return scope_of(user).records()
