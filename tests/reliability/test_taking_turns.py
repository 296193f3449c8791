import threading
import time

import pytest

from executor import dispatch
from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.waiting import at_once, eventually


class Overlaps:
    """An answer that notes the most requests that it ever held at once."""

    def __init__(self):
        self.now = self.most = 0
        self.lock = threading.Lock()

    def __call__(self, request):
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
        time.sleep(0.05)
        with self.lock:
            self.now -= 1
        return {}


def meeting(parties):
    """An answer that succeeds only if that many requests are held at once."""
    barrier = threading.Barrier(parties, timeout=15)
    return lambda request: {"arrived": barrier.wait()}


def batch(agent, *calls, **options):
    items = [{"tool_id": tool, "arguments": arguments} for tool, arguments in calls]
    return agent.post("/api/v1/calls", {"calls": items, **options})["results"]


@pytest.mark.parametrize("setting", ["lock", "resource"])
def test_writes_with_one_lock_take_turns_across_tools(ops, backend, setting):
    overlaps, name = Overlaps(), unique()
    lock = {"lock": f'"{name}/" + args.customer', "resource": f"crm://{name}"}[setting]
    tools = [
        ops.tool(backend.transport("/", overlaps, method="POST"), **{setting: lock}) for _ in "ab"
    ]
    agent = ops.agent(*tools)

    replies = at_once(8, lambda position: agent.call(tools[position % 2], {"customer": "C1"}))

    assert {reply.outcome for reply in replies} == {(200, "success")}
    assert (overlaps.most, len(backend.received)) == (1, 8)


@pytest.mark.parametrize(
    ("method", "lock"), [("GET", '"one"'), ("POST", "args.n"), ("POST", False)]
)
def test_reads_and_writes_with_other_locks_run_side_by_side(ops, backend, method, lock):
    tool = ops.tool(backend.transport("/", meeting(3), method=method), lock=lock, resource=unique())
    agent = ops.agent(tool)

    replies = at_once(3, lambda _: agent.call(tool, {"n": unique()}))

    assert sorted(reply["data"]["arrived"] for reply in replies) == [0, 1, 2]


def test_a_lock_that_cannot_be_worked_out_refuses_the_call(ops, backend):
    tool = ops.tool(backend.transport(method="POST"), lock='"user/" + user.id')

    reply = ops.agent(tool).call(tool)

    assert (reply.http_status, backend.received) == (400, [])
    assert "session" in reply["error"]["hint"]


def test_a_write_that_waits_for_a_lock_can_be_cancelled_or_expire_and_is_never_sent(ops, backend):
    resource = unique()
    holder = ops.tool(backend.transport("/holder", backend.hang, method="POST"), resource=resource)
    waiter = ops.tool(backend.transport(method="POST", timeout_seconds=1.5), resource=resource)
    agent = ops.agent(holder, waiter)
    holding = agent.call(holder, wait=0)
    eventually(lambda: backend.received)

    cancelled = agent.post(f"/api/v1/calls/{agent.call(waiter, wait=0)['call_id']}/cancel")
    expired = agent.call(waiter)
    too_late = agent.post(f"/api/v1/calls/{holding['call_id']}/cancel")
    backend.released.set()

    assert (cancelled.outcome, expired.outcome) == ((409, "cancelled"), (504, "timeout"))
    assert (too_late.outcome, agent.follow(holding).outcome) == ((202, "pending"), (200, "success"))
    assert [request.path for request in backend.received] == ["/holder"]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_message_delivered_twice_makes_one_request(gateway, ops, backend, method):
    tool = ops.tool(backend.transport("/", backend.hang, {"second": True}, method=method))
    agent, nudge = ops.agent(tool), dispatch.run_read if method == "GET" else dispatch.wake
    started = agent.call(tool, wait=0)

    nudge(started["call_id"], "calls")
    eventually(lambda: backend.received)
    nudge(started["call_id"], "calls")
    backend.released.set()
    agent.follow(started)
    nudge(started["call_id"], "calls")

    assert gateway.record(started)["result"] == agent.follow(started)["data"] == {"released": True}
    assert len(backend.received) == 1


@pytest.mark.parametrize("lane", ["worker", "inline"])
def test_a_batch_runs_reads_side_by_side_with_an_envelope_each(ops, backend, lane):
    read = ops.tool(backend.transport("/", meeting(5)), lane=lane)
    failing = ops.tool(backend.transport("/missing", Answer(None, 404)))
    agent = ops.agent(read, failing)

    results = batch(agent, ("no_such_tool", {}), *[(read, {})] * 5, (failing, {}), (read, 5))

    codes = [result["error"] and result["error"]["code"] for result in results]
    assert codes == ["unknown_tool", *[None] * 5, "backend_rejected", "invalid_arguments"]
    assert len({result["trace_id"] for result in results}) == 1


@pytest.mark.parametrize("wait", [30, 0])
def test_a_batch_runs_writes_in_turn_and_later_reads_after_them(ops, backend, wait):
    overlaps = Overlaps()
    write = ops.tool(backend.transport("/{n}", overlaps, method="POST"))
    read = ops.tool(backend.transport("/{n}"))
    agent = ops.agent(write, read)
    calls = [(tool, {"n": n}) for n, tool in enumerate([write, write, write, read])]

    results = batch(agent, *calls, wait=wait)

    assert {agent.follow(result).outcome for result in results} == {(200, "success")}
    assert [request.path for request in backend.received] == ["/0", "/1", "/2", "/3"]
    assert overlaps.most == 1


def test_a_batch_larger_than_its_backends_seats_is_served_in_waves(ops, backend):
    overlaps = Overlaps()
    tool = ops.tool(backend.transport("/", overlaps, max_concurrency=2))

    results = batch(ops.agent(tool), *[(tool, {})] * 7)

    assert ({result["status"] for result in results}, overlaps.most <= 2) == ({"success"}, True)


def test_a_batchs_writes_need_no_seat_until_their_turn(ops, backend):
    tool = ops.tool(backend.transport("/", backend.hang, method="POST", max_concurrency=1))
    agent = ops.agent(tool)

    results = batch(agent, *[(tool, {})] * 3, wait=0)
    backend.released.set()

    assert [agent.follow(result).outcome for result in results] == [(200, "success")] * 3


def test_cancelling_a_batchs_middle_writes_leaves_the_last_behind_the_first(ops, backend):
    tool = ops.tool(backend.transport("/{n}", backend.hang, {}, method="POST"))
    agent = ops.agent(tool)
    first, *middle, last = batch(agent, *[(tool, {"n": n}) for n in range(4)], wait=0)
    eventually(lambda: backend.received)

    for result in reversed(middle):
        assert agent.post(f"/api/v1/calls/{result['call_id']}/cancel").http_status == 409
    meanwhile = agent.follow(last, wait=0.5)
    backend.released.set()

    assert meanwhile.outcome == (202, "pending")
    assert {agent.follow(result).outcome for result in (first, last)} == {(200, "success")}
    assert [request.path for request in backend.received] == ["/0", "/3"]
