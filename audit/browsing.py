"""Pages of the log, newest first, in a time that does not grow with the log.

Nothing is counted or skipped over. A page is filled from windows: the next stretch of the one
index that best fits the filter. If time runs out first, the page says how far back it has looked.
"""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from django.db.models import Q, QuerySet

from audit.access import Scope
from audit.filters import RecordFilter
from audit.models import Record

PAGE = 50
# The first window is small, since most pages are filled at once. Reading bodies is slow.
FIRST_WINDOW, WINDOW, TEXT_WINDOW = 500, 10_000, 1500
SECONDS = 0.1
EPOCH, MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
# The indexed columns, likeliest to be rare first, each with the value that its index leaves out.
INDEXED = {
    "trace_id": "",
    "user": "",
    "kind": "call",
    "status": "success",
    "tool_id": "",
    "agent": "",
}


class Position(NamedTuple):
    at: datetime
    seq: int

    @classmethod
    def read(cls, text: str) -> Self | None:
        found = re.fullmatch(r"([0-9]{1,17})-([0-9]{1,18})", text)
        return cls(EPOCH + int(found[1]) * MICROSECOND, int(found[2])) if found else None

    def __str__(self) -> str:
        return f"{(self.at - EPOCH) // MICROSECOND}-{self.seq}"

    def older(self) -> Q:
        return Q(at__lte=self.at) & (Q(at__lt=self.at) | Q(seq__lt=self.seq))


class Page(NamedTuple):
    records: list[Record]
    # Where the next page starts. None at the end of the log.
    next: Position | None

    @property
    def is_unfinished(self) -> bool:
        return self.next is not None and len(self.records) < PAGE


def page(scope: Scope, wanted: RecordFilter, start: Position | None = None) -> Page:
    give_up_at = time.monotonic() + SECONDS
    named = wanted.by_id(scope.records())
    along = Record.objects.filter(wanted.period(), named or _leading(scope, wanted.columns()))
    matching = scope.records().filter(
        wanted.period(), named or wanted.by_text(), **wanted.columns()
    )
    found: list[Record] = []
    size = FIRST_WINDOW
    while True:
        older = start.older() if start else Q()
        edge = _edge(along.filter(older), size)
        window = matching.filter(older, Q(at__gte=edge) if edge else Q())
        found += window.order_by("-at", "-seq")[: PAGE + 1 - len(found)]
        if len(found) > PAGE:
            return Page(found[:PAGE], Position(found[PAGE - 1].at, found[PAGE - 1].seq))
        start = Position(edge, 0) if edge else None
        if start is None or time.monotonic() > give_up_at:
            return Page(found, start)
        size = TEXT_WINDOW if wanted.cleaned_data["q"] else WINDOW


def _leading(scope: Scope, columns: dict[str, str]) -> Q:
    for column, left_out in INDEXED.items():
        if columns.get(column, left_out) != left_out:
            return Q(**{column: columns[column]})
    return Q() if scope.tools is None else Q(tool_id__in=list(scope.tools.values()))


def _edge(records: QuerySet[Record], size: int) -> datetime | None:
    return next(iter(records.order_by("-at").values_list("at", flat=True)[size : size + 1]), None)
