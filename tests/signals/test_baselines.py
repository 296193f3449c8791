import time
from datetime import date

import numpy as np
import pytest
from django.db import connection, transaction
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from audit import journal, tallies
from audit.entries import Entry
from audit.models import Baseline
from benchmarks.baselines import measure
from executor.baselines.detecting import DAY, HOUR, Activity, Memory, is_weekend, review
from executor.baselines.learning import learn
from executor.baselines.watching import watch
from registry.models import Tool
from tests.support.browser import staff_member
from tests.support.waiting import at_once, eventually

MONDAY = 20_003
NOW = (MONDAY + 28) * DAY
BUSY = Activity(calls=600, errors=6, result_bytes=6_000_000)


def office_history(days=28):
    history = np.zeros((days, 24, 4))
    history[[not is_weekend(MONDAY + day) for day in range(days)], 9:18] = BUSY
    return history


OFFICE = learn(office_history(), MONDAY, [1])


def signals(hour, at, habits=OFFICE, tools=None):
    return [each.signal for each in review(habits, Memory(), hour, tools or {}, NOW + at)[0]]


def test_a_working_days_traffic_is_unusual_at_night_and_at_the_weekend():
    assert signals(BUSY, 11 * HOUR) == []
    assert signals(BUSY, 3 * HOUR) == ["volume"]
    assert signals(BUSY, 5 * DAY + 11 * HOUR) == ["volume"]


@pytest.mark.parametrize(
    ("hour", "expected"),
    [
        (Activity(*(10 * each for each in BUSY)), ["volume"]),
        (BUSY._replace(errors=200), ["errors"]),
        (BUSY._replace(denials=40), ["denials"]),
        (BUSY._replace(result_bytes=60_000_000), ["data"]),
        (Activity(calls=5, errors=5, result_bytes=500_000), []),
    ],
)
def test_each_signal_reports_its_own_cause(hour, expected):
    assert signals(hour, 11 * HOUR) == expected


def test_one_incident_does_not_become_a_habit_but_a_weekly_job_does():
    once, weekly = office_history(), office_history()
    once[21, 3] = weekly[::7, 3] = BUSY
    assert signals(BUSY, 3 * HOUR, learn(once, MONDAY, [])) == ["volume"]
    assert signals(BUSY, 3 * HOUR, learn(weekly, MONDAY, [])) == []


def test_habits_take_a_week():
    assert learn(office_history(6), MONDAY, []) is None
    assert signals(BUSY, 3 * HOUR, learn(office_history(7), MONDAY, [])) == ["volume"]


@given(st.lists(st.integers(1, 150), min_size=1, max_size=20))
def test_an_episode_is_reported_once_and_ends_after_a_quiet_hour(gaps):
    memory, now, reported = Memory(), NOW, 0
    for gap in gaps:
        now += 60 * gap
        findings, memory = review(OFFICE, memory, Activity(50, denials=50), {}, now)
        reported += len(findings)
    assert reported == 1 + sum(gap >= 60 for gap in gaps[1:])


def test_the_benchmark_notices_every_surge_of_a_steady_agent():
    false_alarms, incidents = measure([7], days=28)
    [[delay]] = incidents["10 times its busiest rate", "office"]
    assert delay < 30 and not false_alarms["round the clock"]


@pytest.fixture
def agent_since(ops, backend, monkeypatch):
    """agent_since(days) has made one call an hour for so long, of the first of its two tools."""
    # Earlier tests may have left more new agents than one look learns.
    monkeypatch.setattr("executor.baselines.watching.LEARNT_AT_ONCE", 100_000)

    def make(days):
        tools = [ops.tool(backend.transport()) for _ in range(2)]
        agent, ref = ops.agent(*tools), Tool.objects.get(name=tools[0]).pk
        about = {"kind": "call", "agent": agent.name, "tool_id": tools[0], "tool_ref": ref}
        hours = range(2, days * 24 + 2)
        tallies.add(Entry(at=time.time() - n * HOUR, status="success", **about) for n in hours)
        return agent, about, tools[1]

    return make


def look(gateway, agent):
    """The agent's alerts, after several beats have looked at once."""

    def beat(_):
        watch()
        connection.close()

    journal.drain()
    with transaction.atomic(), connection.cursor() as cursor:
        # Waits for the gateway's own beat, which may have begun before the last calls.
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext('reach baselines'))")
    at_once(3, beat)
    eventually(lambda: journal.drain() or Baseline.objects.filter(agent=agent.name).exists())
    return gateway.records(kind="alert", agent=agent.name)


def test_a_surge_raises_one_alert_however_many_beats_look(gateway, agent_since, console):
    agent, about, _ = agent_since(8)
    gateway.record(agent.call(about["tool_id"]))
    assert look(gateway, agent) == []

    for _ in range(2):
        tallies.add(Entry(status="success", **about) for _ in range(1200))
        [alert] = eventually(lambda: look(gateway, agent))

    assert alert["message"].startswith(f"In the last hour, {agent.name} made 1,201 calls, where")
    assert [finding["signal"] for finding in alert["findings"]] == ["volume"]
    page = console(staff_member(superuser=True))
    for path in ("", "audit/record/?kind=alert", f"audit/record/{alert['seq']}/change/"):
        page.goto(f"/admin/{path}")
        expect(page.get_by_text(alert["message"])).to_have_count(1)


def test_a_first_use_of_a_tool_is_reported_once_and_not_for_a_new_agent(gateway, agent_since):
    (old, _, tool), (new, about, other) = agent_since(8), agent_since(2)
    tallies.add(Entry(status="error", **about) for _ in range(1200))
    gateway.record(new.call(other))
    for _ in range(2):
        gateway.record(old.call(tool))
        [alert] = eventually(lambda: look(gateway, old))

    assert alert["message"] == f"In the last hour, {old.name} used {tool} for the first time."
    assert look(gateway, new) == []


def test_a_first_use_just_before_midnight_is_not_learnt_unreported(gateway, agent_since):
    agent, about, tool = agent_since(8)
    tallies.add([Entry(status="success", **about)])
    assert look(gateway, agent) == []

    other = about | {"tool_id": tool, "tool_ref": Tool.objects.get(name=tool).pk}
    with transaction.atomic():
        tallies.add(Entry(at=time.time() - ago, status="success", **other) for ago in (DAY, 0))
        Baseline.objects.filter(agent=agent.name).update(learnt_on=date.min)

    [alert] = eventually(lambda: look(gateway, agent))
    assert f"used {tool} for the first time" in alert["message"]
