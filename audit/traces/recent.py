"""The traces that the newest records belong to."""

from datetime import datetime
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, Min, Q, QuerySet

from audit.models import Record

NEWEST_RECORDS = 2000


def recent_traces(records: QuerySet[Record], most: int) -> list[dict[str, Any]]:
    """Those with several steps come first: a lone call is better read in the log."""
    newest = records.order_by("-at").values_list("trace_id", "at")[:NEWEST_RECORDS]
    seen: dict[str, list[datetime]] = {}
    for trace_id, at in newest:
        if trace_id:
            seen.setdefault(trace_id, []).append(at)
    chosen = sorted(seen, key=lambda trace_id: len(seen[trace_id]) == 1)[:most]
    summaries = (
        records.filter(trace_id__in=chosen)
        .values("trace_id")
        .annotate(
            began=Min("at"),
            calls=Count("call_id", filter=Q(kind__in=("call", "wait")), distinct=True),
            failed=Count("seq", filter=Q(kind="call") & ~Q(status="success")),
            agents=ArrayAgg("agent", distinct=True, filter=~Q(agent=""), default=[]),
            tools=ArrayAgg("tool_id", distinct=True, filter=~Q(tool_id=""), default=[]),
        )
    )
    return sorted(map(dict, summaries), key=lambda summary: chosen.index(summary["trace_id"]))
