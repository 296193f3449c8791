"""Counts and latencies of calls, read from the rollups and never from the log."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from typing import Any, NamedTuple

from django.db.models import Max, QuerySet, Sum
from django.utils import timezone

from audit.models import Rollup, Span
from audit.tallies import COUNTERS, KEPT, LATENCY_BOUNDS_MS

DAY = timedelta(days=1)
BUCKETS = tuple(f"latencies__{index}" for index in range(len(LATENCY_BOUNDS_MS)))
SUMS = {f"sum_{column.replace('__', '_')}": Sum(column) for column in (*COUNTERS, *BUCKETS)}


@dataclass(frozen=True)
class Stats:
    calls: int = 0
    successes: int = 0
    errors: int = 0
    denials: int = 0
    result_bytes: int = 0
    latencies: Sequence[int] = ()

    @property
    def success_rate(self) -> float | None:
        return self.successes / self.calls if self.calls else None

    @property
    def median_ms(self) -> float | None:
        return self.percentile_ms(0.5)

    @property
    def p95_ms(self) -> float | None:
        return self.percentile_ms(0.95)

    def percentile_ms(self, share: float) -> float | None:
        """An estimate, which lies in the same bucket as the true value."""
        rank, lower = share * sum(self.latencies), 0
        for count, upper in zip(self.latencies, LATENCY_BOUNDS_MS, strict=False):
            if count and rank <= count:
                return round(lower + (upper - lower) * rank / count, 1)
            rank, lower = rank - count, upper
        return None


class Use(NamedTuple):
    """The calls of one agent, or of one tool."""

    name: str
    stats: Stats
    # The start of the last minute, hour or day with a call.
    last: datetime


def tool_stats(tool_ref: int, period: timedelta = DAY) -> Stats:
    return total(within(period).filter(tool_ref=tool_ref))


def agent_stats(agent: str, period: timedelta = DAY) -> Stats:
    return total(within(period).filter(agent=agent))


def tools_used_by(agent: str, period: timedelta = DAY) -> list[Use]:
    return busiest(within(period).filter(agent=agent), "tool_id")


def span_for(period: timedelta) -> Span:
    if period <= timedelta(hours=2):
        return Span.MINUTE
    return Span.HOUR if period <= timedelta(days=3) else Span.DAY


def starts(period: timedelta) -> list[datetime]:
    """When each rollup of the last `period` starts. The last one is still being filled."""
    span, now = span_for(period).value, int(timezone.now().timestamp())
    earlier = reversed(range(max(int(period.total_seconds()) // span, 1)))
    return [datetime.fromtimestamp(now - now % span - back * span, UTC) for back in earlier]


def within(period: timedelta, rows: QuerySet[Rollup] | None = None) -> QuerySet[Rollup]:
    """For a member of staff, pass `access.scope_of(user).rollups()` as the rows."""
    rows = Rollup.objects.all() if rows is None else rows
    return rows.filter(span=span_for(period), start__gte=starts(period)[0])


def total(rows: QuerySet[Rollup]) -> Stats:
    return _stats(rows.aggregate(**SUMS))


def combined(parts: Sequence[Stats]) -> Stats:
    counters = {counter: sum(getattr(part, counter) for part in parts) for counter in COUNTERS}
    buckets = zip_longest(*(part.latencies for part in parts), fillvalue=0)
    return Stats(**counters, latencies=[sum(bucket) for bucket in buckets])


def over_time(rows: QuerySet[Rollup]) -> dict[datetime, Stats]:
    return {row["start"]: _stats(row) for row in rows.values("start").annotate(**SUMS)}


def busiest(rows: QuerySet[Rollup], by: str, most: int | None = None) -> list[Use]:
    """`by` is "agent" or "tool_id"."""
    rows = rows.exclude(**{by: ""})
    if most:
        # Adding up latencies is the slow part, so it is done only for those that are shown.
        top = rows.values_list(by).annotate(total=Sum("calls")).order_by("-total", by)[:most]
        rows = rows.filter(**{f"{by}__in": [name for name, _total in top]})
    ranked = rows.values(by).annotate(**SUMS, last=Max("start")).order_by("-sum_calls", by)
    return [Use(row[by], _stats(row), row["last"]) for row in ranked]


def expired() -> list[QuerySet[Rollup]]:
    now = timezone.now()
    return [Rollup.objects.filter(span=span, start__lt=now - kept) for span, kept in KEPT.items()]


def _stats(row: Any) -> Stats:
    sums = [int(row[name] or 0) for name in SUMS]
    return Stats(**dict(zip(COUNTERS, sums, strict=False)), latencies=sums[len(COUNTERS) :])
