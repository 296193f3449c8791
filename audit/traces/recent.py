"""The traces that the newest records belong to."""

from collections import Counter
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, Min, Q

from audit import browsing
from audit.access import Scope
from audit.filters import RecordFilter
from audit.models import Record

NEWEST_RECORDS = 2000


def recent_traces(scope: Scope, most: int) -> list[dict[str, Any]]:
    """Those with several steps come first: a lone call is better read in the log."""
    everything = RecordFilter({})
    everything.full_clean()
    numbers, _next = browsing.find(scope, everything, None, NEWEST_RECORDS)
    traces = dict(Record.objects.filter(seq__in=numbers).values_list("seq", "trace_id"))
    seen = Counter(traces[seq] for seq in numbers if traces.get(seq))
    chosen = sorted(seen, key=lambda trace_id: seen[trace_id] == 1)[:most]
    summaries = (
        scope.records()
        .filter(trace_id__in=chosen)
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
