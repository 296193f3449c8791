"""Counters for Prometheus. They grow in the transaction that stores the records, so each call
counts once, whichever process or machine ran it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from django.db import connection

from audit.entries import Entry
from audit.models import Total
from audit.tallies import latency_of
from reach_core.jsontext import as_text, loads

# A metric's name, then the values of its labels.
Counts: TypeAlias = dict[tuple[str | int, ...], float]

BOUNDS_MS = (5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000)
UNKNOWN = "(unknown)"
TOKEN_FIELDS = {
    "input": ("input_tokens", "prompt_tokens"),
    "output": ("output_tokens", "completion_tokens"),
}

ADD = f"""
    INSERT INTO {Total._meta.db_table} AS old (metric, labels, value)
    SELECT * FROM unnest(%s::text[], %s::text[], %s::float8[])
    ON CONFLICT (metric, labels) DO UPDATE SET value = old.value + excluded.value"""


def add(entries: Iterable[Entry]) -> None:
    counts: Counts = defaultdict(float)
    for entry in entries:
        counts["records", entry.kind] += 1
        if entry.kind == "call":
            _count_call(counts, entry)
        elif entry.kind == "model":
            _count_round(counts, entry)
    if counts:
        metrics, labels = [key[0] for key in counts], [as_text(key[1:]) for key in counts]
        with connection.cursor() as cursor:
            cursor.execute(ADD, [metrics, labels, list(counts.values())])


def read() -> dict[str, Counts]:
    """For each metric, its values by their labels."""
    found: dict[str, Counts] = defaultdict(dict)
    for metric, labels, value in Total.objects.values_list("metric", "labels", "value"):
        found[metric][tuple(loads(labels))] = value
    return found


def tokens_in(usage: object) -> dict[str, int]:
    """What a model said that it used, in the words of either API."""
    said = usage if isinstance(usage, dict) else {}
    return {
        direction: said[field]
        for direction, fields in TOKEN_FIELDS.items()
        for field in fields
        if type(said.get(field)) is int and 0 <= said[field] < 2**32
    }


def _count_call(counts: Counts, entry: Entry) -> None:
    tool, details = entry.tool_id if entry.tool_ref else UNKNOWN, entry.details
    counts["calls", tool, entry.status, entry.error_code] += 1
    counts["agent_calls", entry.agent, entry.status] += 1
    counts["agent_result_bytes", entry.agent] += details.get("result_bytes", 0)
    if (ms := latency_of(entry)) is not None:
        counts["call_bucket", tool, bisect_left(BOUNDS_MS, ms)] += 1
        counts["call_seconds", tool] += ms / 1000
        counts["backend_seconds", tool] += details.get("timings", {}).get("backend_ms", 0) / 1000
        counts["retries", tool] += max(len(details.get("attempts", ())) - 1, 0)


def _count_round(counts: Counts, entry: Entry) -> None:
    # No rule is consulted for a name that an agent made up.
    is_known = entry.details.get("rules") or entry.details.get("source") == "gateway"
    model = entry.tool_id.removeprefix("model://") if is_known else UNKNOWN
    counts["model_rounds", model, entry.status] += 1
    for direction, tokens in tokens_in(entry.details.get("usage")).items():
        counts["model_tokens", model, direction] += tokens
