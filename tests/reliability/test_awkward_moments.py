"""Trouble with the gateway's own stores and processes, at the worst moment for a write."""

import time

import pytest
from django.db import OperationalError
from redis import RedisError

from executor import admission, pipeline, snapshot
from executor.calls import Ask
from executor.models import DurableCall
from reach_core.stores import redis_client, redis_key
from tests.support.waiting import eventually


def call_from_here(agent, tool):
    return pipeline.call(snapshot.refresh().directory.authenticate(agent.key), Ask(tool_id=tool))


def test_a_write_goes_on_when_redis_forgets_its_worker_for_a_moment(ops, backend):
    tool = ops.tool(backend.transport("/", backend.hang, method="POST"))
    agent = ops.agent(tool)
    started = agent.call(tool, wait=0)
    eventually(lambda: backend.received)

    for _ in range(100):
        redis_client().delete(redis_key("processes"))
        time.sleep(0.01)
    backend.released.set()

    assert agent.follow(started).outcome == (200, "success")
    eventually(lambda: redis_client().hlen(redis_key("processes")) >= 4)


@pytest.mark.parametrize(
    ("trouble", "code", "requests"),
    [("none", "unavailable", 0), ("slow", "outcome_unknown", 1), ("redis", "outcome_unknown", 1)],
)
def test_a_write_whose_filing_is_not_confirmed_is_called_unsent_only_if_it_is(
    ops, backend, monkeypatch, trouble, code, requests
):
    def fail(*args, **kwargs):
        raise RedisError

    def commit_and_lose_the_answer(row, **options):
        save(row, **options)
        if trouble == "slow":
            eventually(lambda: backend.received)
        if trouble == "redis":
            monkeypatch.setattr(redis_client(), "set", fail)
        raise OperationalError

    tool = ops.tool(backend.transport("/", method="POST"))
    agent, save = ops.agent(tool), DurableCall.save
    monkeypatch.setattr(DurableCall, "save", commit_and_lose_the_answer)

    envelope = call_from_here(agent, tool)

    agent.follow({"call_id": envelope.call_id})
    assert (envelope.error.code, len(backend.received)) == (code, requests)


def test_a_process_that_dies_while_filing_a_job_does_not_hold_its_seat_for_the_jobs_hour(
    ops, backend, monkeypatch
):
    def die(row, **options):
        raise SystemExit

    tool = ops.tool(backend.transport("/", method="POST", **{"async": "callback"}))
    monkeypatch.setattr(DurableCall, "save", die)

    with pytest.raises(SystemExit):
        call_from_here(ops.agent(tool), tool)

    seats = redis_key(f"seats:{snapshot.current().tools[tool].backend}")
    [(_, until_ms)] = redis_client().zrange(seats, 0, -1, withscores=True)
    assert until_ms <= time.time() * 1000 + admission.FILED_SEAT_MS
