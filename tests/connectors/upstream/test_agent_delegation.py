import threading
from itertools import pairwise

import pytest

from executor import switches
from policies.callers import caller_in
from policies.models import Agent as AgentRow
from reach_core.specs import Invalid
from tests.connectors.upstream.agents import completion
from tests.support.backend import Answer
from tests.support.gateway import Agent
from tests.support.ops import unique
from tests.support.waiting import at_once, eventually

HELLO = {"message": "Go."}
NOTES = "/api/v1/sessions/current/notes"


def note(agent, **notes):
    return agent.gateway.http.patch(NOTES, json=notes, headers=agent.headers).json()


def test_a_called_agent_works_under_its_own_rules_and_the_users(gateway, ops, backend, callee):
    both, agents_only, callers_only = (ops.tool(backend.transport("/")) for _ in range(3))
    analyst, user = callee(), unique("user")
    analyst.thinks(
        lambda me: [me.call(tool) for tool in (both, agents_only, callers_only)], both, agents_only
    )
    rules = [{"resource": [analyst.tool, both, callers_only], "action": "*"}]
    ops.apply(policies=[{"name": user, "principals": [f"user:{user}"], "permissions": rules}])
    caller = ops.agent(analyst.tool, callers_only, acts_for=["user:*"]).session(user=user)

    reply = caller.call(analyst.tool, HELLO)

    assert [inner["status"] == "success" for inner in reply["data"]] == [True, False, False]
    record = gateway.record(reply["data"][0])
    assert (record["agent"], record["user"]) == (analyst.name, user)
    assert (record["parent_id"], record["trace_id"]) == (reply["call_id"], reply["trace_id"])


def test_a_called_agent_shares_the_sessions_notes(ops, callee):
    analyst = callee().thinks(lambda me: note(me, finding="up"))
    caller = ops.agent(analyst.tool).session()
    note(caller, goal="report")

    seen = caller.call(analyst.tool, HELLO)["data"]

    assert seen == caller.get(NOTES)
    assert "report" in str(seen) and "up" in str(seen)


def test_agents_called_with_a_bare_key_share_notes_within_the_callers_trace(ops, callee):
    writer = callee().thinks(lambda me: note(me, finding="it is up"))
    reader = callee().thinks(lambda me: me.get(NOTES))
    caller, other = ops.agent(writer.tool, reader.tool), ops.agent(reader.tool)
    session = caller.session()
    note(session, private="it is mine")
    sessions_trace = caller_in(session.key).session.id

    def read(agent, trace_id):
        return str(agent.call(reader.tool, HELLO, trace_id=trace_id)["data"])

    trace_id = caller.call(writer.tool, HELLO)["trace_id"]

    assert "it is up" in read(caller, trace_id)
    assert "it is up" not in read(caller, unique()) + read(other, trace_id)
    assert "it is mine" not in read(caller, sessions_trace)


def test_a_cycle_is_stopped(ops, callee):
    first, second = callee(), callee()
    first.thinks(lambda me: me.call(second.tool, HELLO)["data"], second.tool)
    second.thinks(lambda me: me.call(first.tool, HELLO)["error"], first.tool)

    error = ops.agent(first.tool).call(first.tool, HELLO)["data"]

    assert error["code"] == "permission_denied"
    assert f"{first.name} > {second.name} > {first.name}" in error["message"]
    assert len(first.asked) == 1


def test_a_chain_is_stopped_at_depth_four(ops, callee):
    chain = [callee() for _ in range(5)]
    for agent, below in pairwise(chain):
        agent.thinks(lambda me, tool=below.tool: me.call(tool, HELLO), below.tool)

    reply = ops.agent(chain[0].tool).call(chain[0].tool, HELLO)

    assert [len(agent.asked) for agent in chain] == [1, 1, 1, 1, 0]
    assert "depth 4" in reply["data"]["data"]["data"]["data"]["error"]["message"]


def test_the_token_never_reaches_the_caller_and_ends_with_the_deadline(gateway, ops, callee):
    analyst = callee("openai", tool={"timeout_seconds": 3})
    analyst.answers(
        lambda request: completion(request.headers["Reach-Delegation"]),
        lambda request: Answer({"seen": request.headers["Reach-Delegation"]}, 400),
    )
    caller = ops.agent(analyst.tool)

    assert caller.call(analyst.tool, HELLO)["data"] == "[secret]"
    assert caller.call(analyst.tool, HELLO)["error"]["details"] == {"seen": "[secret]"}
    delegate = Agent(gateway, analyst.name, analyst.asked[-1].headers["Reach-Delegation"])
    assert delegate.post("/api/v1/sessions").http_status in (401, 403)
    eventually(lambda: delegate.get("/api/v1/tools").http_status == 401)


@pytest.mark.parametrize("state", ["switched_off", "suspended_reason"])
def test_a_stopped_agent_is_not_called_until_it_is_resumed(ops, callee, state):
    analyst = callee().thinks(lambda me: "Here.")
    caller, row = ops.agent(analyst.tool), AgentRow.objects.get(name=analyst.name)

    switches._set(row, "tests", state, True if state == "switched_off" else "it looped")
    assert caller.call(analyst.tool, HELLO).outcome == (403, "permission_denied")
    assert not analyst.server.received
    switches.resume(row, "tests")
    assert caller.call(analyst.tool, HELLO)["data"] == "Here."


def test_an_agent_that_requires_a_user_is_not_called_without_one(ops, callee):
    analyst = callee(require_user=True)

    reply = ops.agent(analyst.tool).call(analyst.tool, HELLO)

    assert "may only act for a user" in reply["error"]["message"]
    assert not analyst.server.received


def test_a_tool_must_name_an_agent_with_an_endpoint(ops, callee):
    analyst, unreachable = callee(), ops.agent()

    with pytest.raises(Invalid, match=f"transport.agent: There is no agent .* '{analyst.name}'"):
        ops.tool({"type": "agent", "agent": analyst.name + "x"})
    with pytest.raises(Invalid, match="has no endpoint"):
        ops.tool({"type": "agent", "agent": unreachable.name})
    with pytest.raises(Invalid, match=f"{analyst.tool} calls this agent"):
        ops.remove("agents", analyst.name)
    with pytest.raises(Invalid, match="must keep an endpoint"):
        ops.apply(agents=[{"name": analyst.name}])


def test_a_called_agent_borrows_its_callers_lock_and_others_still_wait(ops, backend, callee):
    resource, has_written = f"crm://{unique()}", threading.Event()
    write = ops.tool(backend.transport("/write", method="POST"), resource=resource)

    def mind(me):
        statuses = at_once(2, lambda _: me.call(write, {"by": "analyst"})["status"])
        has_written.set()
        backend.hang()
        return statuses

    analyst = callee(tool={"resource": resource}).thinks(mind, write)
    caller = ops.agent(analyst.tool, write)

    asked = caller.call(analyst.tool, HELLO, wait=0)
    assert has_written.wait(20)
    outsider = caller.call(write, {"by": "outsider"}, wait=0.5)
    backend.released.set()

    assert outsider["status"] == "pending"
    assert caller.follow(asked)["data"] == ["success", "success"]
    assert caller.follow(outsider)["status"] == "success"
    assert [each.json["by"] for each in backend.received] == ["analyst", "analyst", "outsider"]


def test_callers_that_fill_the_threads_leave_room_for_the_agents_they_call(own_gateway, backend):
    gateway = own_gateway(REACH_WORKER_THREADS="2", REACH_WEB_THREADS="8").start()
    all_waiting, one_at_a_time = threading.Barrier(6, timeout=30), threading.Lock()

    def think(request):
        all_waiting.wait()
        with one_at_a_time:
            me = Agent(gateway, "analyst", request.headers["Reach-Delegation"])
            return completion(me.call("lookup")["status"])

    backend.on("/chat/completions", think)
    everything = {"resource": "*", "action": "*"}
    gateway.apply(
        {
            "agents": [
                {"name": "boss"},
                {"name": "analyst", "endpoint": {"protocol": "openai", "url": backend.url}},
            ],
            "tools": [
                {"tool_id": "ask", "transport": {"type": "agent", "agent": "analyst"}},
                {"tool_id": "lookup", "transport": backend.transport("/lookup")},
            ],
            "policies": [{"name": "all", "principals": "*", "permissions": everything}],
        }
    )
    boss = gateway.agent("boss")

    assert at_once(6, lambda _: boss.call("ask", HELLO)["data"]) == ["success"] * 6
