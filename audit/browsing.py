"""Pages of the log, newest first, in a time that does not grow with the log.

Nothing is counted or skipped over. A page is filled from windows: the next stretch of the one
index that best fits the filter. If time runs out first, the page says how far back it has looked.

Left to choose, Postgres takes values to be spread evenly in time, and would walk millions of newer
records to reach those of an agent that has gone quiet. So each query here leaves it one index, and
the rest of the filter is a column of the answer, not a condition.
"""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from django.db.models import BooleanField, ExpressionWrapper, F, Q, QuerySet

from audit.access import Scope
from audit.filters import RecordFilter
from audit.models import Record

PAGE = 50
# The first window is small, since most pages are filled at once.
FIRST_WINDOW, WINDOW = 200, 3000
SECONDS = 0.1
MOST_TOOLS_MERGED = 50
EPOCH, MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
# The values that the indexes of these columns leave out.
UNINDEXED = {"kind": "call", "status": "success"}

# Stretches of an index, each newest first, that between them hold every record that is wanted.
Route = list[QuerySet[Record]]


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
    numbers, after = find(scope, wanted, start, PAGE)
    records = Record.objects.in_bulk(numbers)
    return Page([records[seq] for seq in numbers if seq in records], after)


def find(
    scope: Scope, wanted: RecordFilter, start: Position | None, most: int
) -> tuple[list[int], Position | None]:
    """The numbers of the next records that match, and where to go on from."""
    give_up_at = time.monotonic() + SECONDS
    named, since, until = wanted.by_id(scope.records()), *wanted.bounds()
    matches = Q(scope.condition(), wanted.period(), named or wanted.by_text(), **wanted.columns())
    routes = _routes(scope, wanted.columns(), named)
    found: list[Position] = []
    size = max(FIRST_WINDOW, most + 1)
    while True:
        older = start.older() if start else Q(at__lte=until) if until else Q()
        route = _furthest([[part.filter(older) for part in each] for each in routes])
        hits, start = _window(route, matches, max(size // len(route), PAGE + 1))
        found += hits
        if len(found) > most:
            return [each.seq for each in found[:most]], found[most - 1]
        if start and since and start.at < since:
            start = None
        if start is None or time.monotonic() > give_up_at:
            return [each.seq for each in found], start
        size = WINDOW


def _routes(scope: Scope, columns: dict[str, str], named: Q | None) -> list[Route]:
    if named:
        # No index is in the order of an expression, so the ids' own indexes are used.
        return [[Record.objects.filter(named).order_by((F("at") + MICROSECOND).desc(), "-seq")]]
    routes = [[_along(*each)] for each in columns.items() if each not in UNINDEXED.items()]
    if scope.tools and len(scope.tools) <= MOST_TOOLS_MERGED and "tool_id" not in columns:
        routes.append([_along("tool_id", name) for name in scope.tools.values()])
    return routes or [[Record.objects.order_by("-at", "-seq")]]


def _along(column: str, value: str) -> QuerySet[Record]:
    # With "=", Postgres would drop the column from the order, and any index of times would do.
    records = Record.objects.filter(**{f"{column}__range": (value, value)})
    return records.order_by(f"-{column}", "-at", "-seq")


def _furthest(routes: list[Route]) -> Route:
    """The one on which a few hundred records reach furthest back in time."""

    def reach(route: Route) -> datetime:
        step = max(FIRST_WINDOW // len(route), 1)
        times = (part.values_list("at", flat=True)[step : step + 1] for part in route)
        return max((at for part in times for at in part), default=EPOCH)

    return min(routes, key=reach) if len(routes) > 1 else routes[0]


def _window(route: Route, matches: Q, size: int) -> tuple[list[Position], Position | None]:
    """The matches among the next records, and how far every part of the route has been read."""
    is_match = ExpressionWrapper(matches & Q(seq__isnull=False), BooleanField())
    parts = [list(part.values_list("at", "seq", is_match)[:size]) for part in route]
    end = max((Position(*rows[-1][:2]) for rows in parts if len(rows) == size), default=None)
    hits = (Position(at, seq) for rows in parts for at, seq, is_hit in rows if is_hit)
    return sorted((hit for hit in hits if end is None or hit >= end), reverse=True), end
