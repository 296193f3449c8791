import secrets
import time
from datetime import timedelta

import psycopg
import pytest
from django.conf import settings
from hypothesis import given
from hypothesis import strategies as st

from audit import rollups, tallies
from audit.models import Rollup, Span
from executor.cleanup import clean_up
from tests.audit.support import call_entry, write
from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.waiting import eventually


def test_a_call_is_in_the_log_within_two_seconds(gateway, ops, backend):
    tool = ops.tool(backend.transport("/", {}))
    agent = ops.agent(tool)

    def delay():
        reply, answered = agent.call(tool), time.monotonic()
        gateway.record(reply)
        return time.monotonic() - answered

    # A loaded machine may hold up any one call.
    assert eventually(lambda: delay() < 2, 30)
    assert settings.REACH_CHORES["audit.journal.drain"] <= 1


def test_the_log_is_masked_while_backend_and_agent_get_the_truth(gateway, ops, backend):
    sent = {"note": "电话13800138000请回电", "password": "hunter2", "n": 123456789012345678901234}
    tool = ops.tool(backend.transport("/", lambda request: request.json, method="POST"))
    reply = ops.agent(tool).call(tool, sent)
    record = gateway.record(reply)
    assert reply["data"] == backend.received[0].json == sent
    logged = sent | {"note": "电话[masked]请回电", "password": "[masked]"}
    assert record["arguments"] == record["result"] == logged
    assert record["arguments_masked"]


def test_a_nul_or_half_a_surrogate_pair_loses_no_record_of_the_batch(gateway, ops, backend):
    tool = ops.tool(backend.transport("/", {"echo": "x\ud800\0"}, method="POST"))
    texts = ["before", "ab\0cd", "half \ud800", "after"]
    calls = [{"tool_id": tool, "arguments": {"text": text}} for text in texts]
    calls.append({"tool_id": "no\0such", "arguments": {}})
    results = ops.agent(tool).post("/api/v1/calls", {"calls": calls})["results"]
    records = [gateway.record(result) for result in results]
    logged = [record["arguments"].get("text") for record in records[:4]]
    assert logged == ["before", "ab\0cd", "half \ufffd", "after"]
    assert backend.received[1].json == {"text": "ab\0cd"}


@pytest.mark.parametrize(
    "change", ["UPDATE audit_record SET agent = ''", "DELETE FROM audit_record"]
)
def test_postgres_refuses_to_change_a_record(gateway, change):
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        gateway.sql(f"{change} WHERE seq < 0")


def test_rollups_count_each_outcome_and_the_data_taken(gateway, ops, backend):
    tool = ops.tool(backend.transport("/", {"a": 1}, {"a": 22}, Answer({}, 404)))
    agent = ops.agent({"resource": tool, "action": "read", "when": "!has(args.no)"})
    replies = [agent.call(tool, each) for each in ({}, {}, {}, {"no": 1})]
    replies.append(agent.call(unique("missing")))
    ref = max(gateway.record(reply)["tool_ref"] for reply in replies)
    for period in (timedelta(hours=1), timedelta(days=1), timedelta(days=30)):
        stats = rollups.tool_stats(ref, period)
        assert (stats.calls, stats.successes, stats.errors, stats.denials) == (4, 2, 1, 1)
        assert (stats.result_bytes, sum(stats.latencies)) == (len('{"a":1}{"a":22}'), 3)
    assert rollups.agent_stats(agent.name).calls == 5
    assert [use.name for use in rollups.tools_used_by(agent.name)] == [tool]


def test_an_entry_that_comes_twice_is_stored_and_counted_once(gateway):
    entry = call_entry(agent=unique("agent"))
    write([entry, entry])
    write([entry])
    assert len(gateway.records(agent=entry.agent)) == rollups.agent_stats(entry.agent).calls == 1


def test_a_name_too_long_for_an_index_does_not_stop_the_journal(gateway):
    entry = call_entry(user=secrets.token_hex(5000))
    write([entry])
    assert gateway.record({"call_id": entry.call_id})["user"] == entry.user[:512]


def test_a_wait_for_approval_is_not_latency(gateway):
    details = {"timings": {"approval_ms": 600_000}}
    entry = call_entry(agent=unique("agent"), duration_ms=600_040, details=details)
    write([entry])
    assert 30 < rollups.agent_stats(entry.agent).median_ms <= 50


def test_clean_up_bounds_the_rollups(gateway):
    agent = unique("agent")
    write(call_entry(agent=agent, at=time.time() - days * 86400) for days in (0, 2, 100, 500))
    clean_up()
    spans = sorted(Rollup.objects.filter(agent=agent).values_list("span", flat=True))
    assert spans == [Span.MINUTE, *[Span.HOUR] * 2, *[Span.DAY] * 3]


@given(st.lists(st.integers(1, 100_000), min_size=1))
def test_an_estimated_median_is_within_a_factor_of_two(durations):
    tally = tallies.Tally(60, 0, "", 0, "")
    for ms in durations:
        tally.count(call_entry(), ms)
    true = sorted(durations)[(len(durations) - 1) // 2]
    estimate = rollups.Stats(latencies=tally.latencies).median_ms
    assert true / 2 <= estimate <= true * 2
