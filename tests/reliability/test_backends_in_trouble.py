import pytest

from executor import breakers
from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.waiting import at_once, eventually

FAILS = Answer(None, 500)


@pytest.fixture
def connector(ops, backend):
    """connector(**settings) gives its name and the ids of a read and a write on it."""

    def add(**settings):
        name = unique("connector")
        shared = {"type": "http", "base_url": backend.url, "max_retries": 0, **settings}
        ops.apply(connectors={name: shared})
        return name, *(ops.tool({"connector": name, "method": each}) for each in ("GET", "POST"))

    return add


def test_a_breaker_opens_for_all_of_a_backends_tools_and_one_probe_closes_it(
    ops, backend, connector
):
    name, read, write = connector(breaker={"failures": 3, "reset_seconds": 1})
    agent = ops.agent(read, write)
    backend.on("/", FAILS, FAILS, FAILS, backend.hang, {})

    assert [agent.call(read).http_status for _ in range(3)] == [502] * 3
    refused = agent.call(write)
    assert refused.outcome == (503, "circuit_open")
    assert refused.response.headers["Retry-After"] == "1"

    eventually(lambda: breakers.breaker(f"connector/{name}").state == "half_open")
    replies = at_once(6, lambda _: agent.call(read, wait=0))
    [probe] = [reply for reply in replies if reply.outcome != (503, "circuit_open")]
    backend.released.set()
    assert agent.follow(probe).outcome == agent.call(write).outcome == (200, "success")
    assert len(backend.received) == 5


def test_a_failed_probe_opens_the_breaker_again(ops, backend, connector):
    _, read, _ = connector(breaker={"failures": 2, "reset_seconds": 1})
    agent = ops.agent(read)
    backend.on("/", FAILS)
    agent.call(read), agent.call(read)

    eventually(lambda: agent.call(read).http_status == 502)

    assert agent.call(read).outcome == (503, "circuit_open")
    assert len(backend.received) == 3


def test_an_agents_own_mistakes_do_not_open_the_breaker(ops, backend, connector):
    _, read, _ = connector(breaker={"failures": 2})
    agent = ops.agent(read)
    backend.on("/", Answer(None, 422))

    assert {agent.call(read).outcome for _ in range(5)} == {(424, "backend_rejected")}


def test_ops_can_trip_and_reset_a_breaker(ops, connector):
    name, read, _ = connector()
    agent = ops.agent(read)

    breakers.trip(f"connector/{name}", "tests")
    assert agent.call(read).outcome == (503, "circuit_open")
    assert f"connector/{name}" in [each.backend for each in breakers.not_closed()]
    breakers.reset(f"connector/{name}", "tests")
    assert agent.call(read).outcome == (200, "success")


def test_a_hanging_backend_fills_only_its_own_seats(ops, backend, connector):
    _, read, write = connector(max_concurrency=3)
    other = ops.tool(backend.transport("/other"))
    agent = ops.agent(read, write, other)
    backend.on("/", backend.hang)

    replies = at_once(12, lambda position: agent.call((read, write)[position % 2], wait=0))

    seated = [reply for reply in replies if reply.outcome != (503, "overloaded")]
    assert len(seated) == 3
    assert agent.call(other).outcome == (200, "success")
    backend.released.set()
    assert {agent.follow(reply).outcome for reply in seated} == {(200, "success")}
    eventually(lambda: agent.call(read).outcome == (200, "success"))
