from datetime import UTC, datetime
from itertools import count, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.models import Record
from audit.traces.axis import knots
from audit.traces.steps import step, tree
from reach_core.jsontext import dumps

numbers = count(1)


def record(call_id, at, seconds=0, kind="call", parent="", status="success", **details):
    return Record(
        seq=next(numbers),
        kind=kind,
        call_id=call_id,
        parent_id=parent,
        status=status,
        at=datetime.fromtimestamp(at, UTC),
        duration_ms=seconds * 1000,
        body=dumps(details).decode(),
    )


def phases(*records, now=0):
    return [(kind, a / 1000, b / 1000) for kind, a, b in step(records, now * 1000).phases]


def test_steps_follow_their_parents_in_the_order_in_which_they_began():
    records = [
        record("late", 3, parent="round"),
        record("nested", 4, parent="early"),
        record("orphan", 2, parent="hidden"),
        record("early", 1, parent="round"),
        record("round", 0, kind="model"),
    ]
    drawn = [(each.record.call_id, each.depth) for each in tree(records, 0)]
    assert drawn == [("round", 0), ("early", 1), ("nested", 2), ("late", 1), ("orphan", 0)]


@given(st.lists(st.integers(0, 12), min_size=1, max_size=12))
def test_each_call_is_drawn_once_whatever_its_parents_say(parents):
    records = [record(str(n), n, parent=str(parent)) for n, parent in enumerate(parents)]
    steps = tree(records, 0)
    assert sorted(int(each.record.call_id) for each in steps) == list(range(len(parents)))
    assert all(after.depth <= before.depth + 1 for before, after in pairwise(steps))


def test_a_calls_time_is_split_into_queue_approval_attempts_and_pauses():
    attempts = [{"at": 62, "ms": 1000, "error": "503"}, {"at": 65, "ms": 2000}]
    assert phases(
        record("c", 0, 67, attempts=attempts),
        record("c", 1, kind="wait", status="awaiting_approval"),
        record("c", 60, kind="approval", status="approved"),
    ) == [
        ("queue", 0, 1),
        ("approval", 1, 60),
        ("queue", 60, 62),
        ("failed", 62, 63),
        ("backoff", 63, 65),
        ("backend", 65, 67),
    ]


def test_an_open_call_waits_until_now_and_a_job_until_its_result():
    waiting = record("c", 1, kind="wait", status="awaiting_approval")
    assert phases(waiting, now=9) == [("approval", 1, 9)]
    assert step([waiting, record("c", 2, kind="approval")], 9000).status == "pending"
    job = record("c", 0, 90, attempts=[{"at": 0, "ms": 1000}])
    assert phases(job) == [("backend", 0, 1), ("waiting", 1, 90)]


def test_a_workers_wrong_clock_cannot_draw_outside_the_call():
    assert phases(record("c", 10, 2, attempts=[{"at": 5, "ms": 60_000}])) == [("backend", 10, 12)]


def test_only_the_long_gap_is_folded():
    laid = knots([(0, 900), (1500, 2400), (86_400_000, 86_400_900)])
    assert [(knot.at, knot.folded) for knot in laid[1:3]] == [(2400, False), (86_400_000, True)]
    assert len(laid) == 4


@given(st.lists(st.tuples(st.integers(0, 10**9), st.integers(100, 5000)), min_size=1))
def test_work_keeps_a_quarter_of_the_axis_however_long_the_gaps(spells):
    work, now = [], 0
    for gap, length in spells:
        work.append((now + gap, now + gap + length))
        now += gap + length
    laid = knots(work)
    assert (laid[0].position, laid[-1].position) == (0, pytest.approx(1))
    assert all(a.at < b.at and a.position < b.position for a, b in pairwise(laid))
    per_ms = laid[1].position / (laid[1].at - laid[0].at)
    assert per_ms * sum(length for _, length in spells) >= 0.25
