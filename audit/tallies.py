"""Adds calls to the rollups, in the transaction that stores their records."""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import timedelta

import msgspec
from django.db import connection

from audit.chain import indexable
from audit.entries import Entry
from audit.models import Rollup, Span
from reach_core.jsontext import dumps

LATENCY_BOUNDS_MS = (
    *(step * 10**power for power in range(5) for step in (1, 2, 3, 5, 7)),
    *(100_000, 300_000, 1_000_000, 3_600_000),
)
KEPT = {
    Span.MINUTE: timedelta(hours=3),
    Span.HOUR: timedelta(days=60),
    Span.DAY: timedelta(days=400),
}
COUNTERS = ("calls", "successes", "errors", "denials", "result_bytes")

TABLE = Rollup._meta.db_table
ADD = f"""
    INSERT INTO {TABLE} AS old
        (span, start, agent, tool_ref, tool_id, latencies, {", ".join(COUNTERS)})
    SELECT span, to_timestamp(start), agent, tool_ref, tool_id, latencies, {", ".join(COUNTERS)}
    FROM json_to_recordset(%s) AS new(
        span int, start bigint, agent text, tool_ref bigint, tool_id text, latencies bigint[],
        {", ".join(f"{counter} bigint" for counter in COUNTERS)})
    ON CONFLICT (span, start, agent, tool_ref) DO UPDATE SET
        latencies = ARRAY(SELECT a + b FROM unnest(old.latencies, excluded.latencies) AS n(a, b)),
        {", ".join(f"{counter} = old.{counter} + excluded.{counter}" for counter in COUNTERS)}"""


class Tally(msgspec.Struct):
    span: int
    start: int
    agent: str
    tool_ref: int
    tool_id: str
    latencies: list[int] = msgspec.field(default_factory=lambda: [0] * len(LATENCY_BOUNDS_MS))
    calls: int = 0
    successes: int = 0
    errors: int = 0
    denials: int = 0
    result_bytes: int = 0

    def count(self, entry: Entry, latency_ms: int | None) -> None:
        self.calls += 1
        self.successes += entry.status == "success"
        self.errors += entry.status in ("error", "timeout", "unknown")
        self.denials += entry.status == "denied"
        self.result_bytes += entry.details.get("result_bytes", 0)
        if latency_ms is not None:
            last = len(LATENCY_BOUNDS_MS) - 1
            self.latencies[bisect_left(LATENCY_BOUNDS_MS, latency_ms, hi=last)] += 1


def add(entries: Iterable[Entry]) -> None:
    tallies: dict[tuple[int, int, str, int], Tally] = {}
    spans = Span.values
    for entry in entries:
        if entry.kind != "call":
            continue
        at, agent, latency_ms = int(entry.at), indexable(entry.agent), latency_of(entry)
        for span in spans:
            key = (span, at - at % span, agent, entry.tool_ref)
            if key not in tallies:
                tallies[key] = Tally(*key, entry.tool_id if entry.tool_ref else "")
            tallies[key].count(entry, latency_ms)
    if tallies:
        with connection.cursor() as cursor:
            cursor.execute(ADD, [dumps(list(tallies.values())).decode()])


def latency_of(entry: Entry) -> int | None:
    """Refusals and waits for a person say nothing of how fast a tool is."""
    details = entry.details
    if entry.status != "success" and not details.get("attempts"):
        return None
    approval_ms: float = details.get("timings", {}).get("approval_ms", 0)
    return max(entry.duration_ms - round(approval_ms), 0)
