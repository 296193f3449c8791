"""Beat's chore: learns habits once a day, and holds every active agent against them."""

from datetime import UTC, date, datetime, timedelta
from urllib.parse import urlencode

from django.contrib.postgres.aggregates import ArrayAgg
from django.db import connection, transaction
from django.db.models import F, Min, Q, Sum
from django.utils import timezone

from audit import journal, rollups
from audit.entries import Entry
from audit.models import Baseline, Rollup, Span
from audit.tallies import KEPT
from executor import notices, snapshot
from executor.baselines.detecting import DAY, HOUR, Activity, Finding, Habits, Memory, review
from reach_core.jsontext import dumps, loads, reader

LEARNT_AT_ONCE = 100
NAMED_TOOLS = 5
LOCK = "SELECT pg_try_advisory_xact_lock(hashtext('reach baselines'))"
SUMS = [Sum(column) for column in Activity._fields]
# Being refused a tool is not using it.
TOOLS = ArrayAgg(
    "tool_ref", distinct=True, filter=Q(tool_ref__gt=0, calls__gt=F("denials")), default=[]
)

_read_habits = reader(Habits)
_read_memory = reader(Memory)


def watch() -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        # An alert, its notice and the memory of it commit together, and only one beat looks.
        cursor.execute(LOCK)
        if cursor.fetchone()[0]:
            _watch(timezone.now())


def _watch(now: datetime) -> None:
    recent = rollups.within(timedelta(hours=1)).values_list("agent").annotate(*SUMS, tools=TOOLS)
    active = {agent: (Activity(*map(int, sums)), refs) for agent, *sums, refs in recent}
    baselines = Baseline.objects.in_bulk(list(active))
    learnt = {agent: baseline.learnt_on for agent, baseline in baselines.items()}
    stale = [agent for agent in active if learnt.get(agent) != now.date()]
    for agent in sorted(stale, key=lambda name: learnt.get(name, date.min))[:LEARNT_AT_ONCE]:
        _learn(baselines.setdefault(agent, Baseline(agent)), now)
    names = {tool.row.pk: tool.tool_id for tool in snapshot.refresh().tools.values()}
    for agent, baseline in baselines.items():
        if baseline.habits_json is None:
            continue
        hour, refs = active[agent]
        tools = {ref: names[ref] for ref in refs if ref in names}
        habits = _read_habits(bytes(baseline.habits_json))
        before = _read_memory(bytes(baseline.memory_json))
        findings, memory = review(habits, before, hour, tools, now.timestamp())
        if findings:
            _alert(agent, findings, hour)
        if memory != before:
            Baseline.objects.filter(agent=agent).update(memory_json=dumps(memory))


def _learn(baseline: Baseline, now: datetime) -> None:
    import numpy as np

    from executor.baselines.learning import MOST_DAYS, learn

    today = int(now.timestamp() // DAY)
    earlier = Rollup.objects.filter(agent=baseline.agent, start__lt=_midnight(today))
    # With the starts spelt out, the index finds one agent's rows without reading the others'.
    days = [_midnight(today - back) for back in range(1, KEPT[Span.DAY].days + 1)]
    ever = earlier.filter(span=Span.DAY, start__in=days).aggregate(first=Min("start"), tools=TOOLS)
    first_day = max(int((ever["first"] or now).timestamp() // DAY), today - MOST_DAYS)
    hours = [_midnight(first_day) + timedelta(hours=n) for n in range((today - first_day) * 24)]
    history = np.zeros((len(hours), len(SUMS)))
    by_hour = earlier.filter(span=Span.HOUR, start__in=hours).values_list("start").annotate(*SUMS)
    for start, *sums in by_hour:
        history[int(start.timestamp() - first_day * DAY) // HOUR] = sums
    tools = set(ever["tools"])
    if baseline.habits_json:
        # A tool that was first used just before midnight is no habit until it has been reported.
        reported = _read_memory(bytes(baseline.memory_json)).tools
        tools &= _read_habits(bytes(baseline.habits_json)).tools | reported
    habits = learn(history.reshape(-1, 24, len(SUMS)), first_day, tools)
    baseline.learnt_on, baseline.habits_json = now.date(), dumps(habits) if habits else None
    baseline.save()


def _midnight(day: int) -> datetime:
    return datetime.fromtimestamp(day * DAY, UTC)


def _alert(agent: str, findings: list[Finding], hour: Activity) -> None:
    text = f"In the last hour, {agent} {'; and '.join(map(_in_words, findings))}."
    about = {"findings": loads(dumps(findings)), "last_hour": hour._asdict()}
    journal.commit(Entry(kind="alert", agent=agent, details={"message": text, **about}))
    page = f"/admin/audit/record/?{urlencode({'agent': agent})}"
    notices.notify("agent.unusual", text, {"agent": agent, **about}, page)


def _in_words(finding: Finding) -> str:
    seen, limit = f"{finding.seen:,}", f"{finding.limit:,}"
    match finding.signal:
        case "volume":
            did = f"made {seen} calls"
        case "errors":
            did = f"had {seen} calls fail"
        case "denials":
            did = f"was denied {seen} times"
        case "data":
            did, limit = f"took {finding.seen / 1e6:,.1f} MB", f"{finding.limit / 1e6:,.1f} MB"
        case _:
            more = f" and {finding.seen - NAMED_TOOLS} more" if finding.seen > NAMED_TOOLS else ""
            return f"used {', '.join(finding.tools[:NAMED_TOOLS])}{more} for the first time"
    return f"{did}, where its history allows for {limit}"
