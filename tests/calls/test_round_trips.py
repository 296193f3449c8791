"""What a call costs in trips to the stores, counted on this thread of this process."""

import threading

import pytest
from django.db import connection
from django.test import Client
from redis.connection import AbstractConnection

from executor import plain, snapshot


@pytest.fixture
def trips(monkeypatch):
    counted, thread = {"postgres": 0, "redis": 0}, threading.get_ident()
    send = AbstractConnection.send_packed_command

    def count_redis(*args, **kwargs):
        counted["redis"] += threading.get_ident() == thread
        return send(*args, **kwargs)

    def count_postgres(execute, *args):
        counted["postgres"] += 1
        return execute(*args)

    monkeypatch.setattr(AbstractConnection, "send_packed_command", count_redis)
    with connection.execute_wrapper(count_postgres):
        yield counted


def call(agent, tool, **body):
    return Client().post(
        f"/api/v1/tools/{tool}/call", body, "application/json", headers=agent.headers
    )


@pytest.mark.parametrize("lane", ["worker", "inline"])
def test_a_plain_read_makes_no_postgres_query_in_the_web_process(ops, backend, trips, lane):
    tool = ops.tool(backend.transport(), lane=lane)
    agent = ops.agent({"resource": tool, "field_filter": ["ok"], "rate_limit": "9/min"})
    snapshot.refresh()
    call(agent, tool)
    trips.update(postgres=0, redis=0)

    assert call(agent, tool).json()["data"] == {"ok": True}
    assert trips == {"postgres": 0, "redis": 2}


def test_a_plain_read_makes_no_postgres_query_in_the_worker(ops, backend, trips):
    tool = ops.tool(backend.transport(), worker_queue="served_by_this_test")
    agent = ops.agent(tool)
    started = [agent.call(tool, wait=0) for _ in range(2)]

    for reply in started:
        trips.update(postgres=0, redis=0)
        plain.run(*plain.claim("served_by_this_test", [reply["call_id"]]))

    assert trips == {"postgres": 0, "redis": 2}
    assert agent.follow(started[1])["data"] == {"ok": True}
