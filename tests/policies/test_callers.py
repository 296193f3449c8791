"""Conditions, modes and users, on real calls."""

import pytest

from policies.keys import revoke_key
from policies.models import AgentKey
from tests.support.ops import unique
from tests.support.waiting import eventually

DENIED, SUCCESS = (403, "permission_denied"), (200, "success")


@pytest.fixture
def people(ops):
    """people(*permissions) is the ids of two new users who have them."""

    def make(*permissions):
        group, ids = unique("group"), [unique("user"), unique("user")]
        policy = {"name": group, "principals": f"group:{group}", "permissions": list(permissions)}
        ops.apply(users=[{"id": each, "groups": group} for each in ids], policies=[policy])
        return ids

    return make


def test_a_condition_reads_arguments_and_session_and_the_log_keeps_the_decision(
    gateway, ops, backend
):
    tool = ops.tool(backend.transport())
    agent = ops.agent({"resource": tool, "when": "args.shop == session.context.shop"})
    session = agent.session(context={"shop": "north"})

    refused = session.call(tool, {"shop": "south"})

    assert session.call(tool, {"shop": "north"}).outcome == SUCCESS
    assert agent.call(tool, {"shop": "north"}).outcome == refused.outcome == DENIED
    assert f"Rule {agent.name}#1 holds only when args.shop" in refused["error"]["message"]
    record = gateway.record(refused)
    assert (record["decision"], record["rules"]) == ("deny", [f"{agent.name}#1"])
    assert len(backend.received) == 1


@pytest.mark.parametrize(("limit", "rows"), [({"max_rows": 3}, 3), ({"max_bytes": 20}, 2)])
def test_rows_and_bytes_are_capped(ops, backend, limit, rows):
    tool = ops.tool(backend.transport("/", [{"n": n} for n in range(9)]))

    reply = ops.agent({"resource": tool, **limit}).call(tool)

    assert reply["data"] == [{"n": n} for n in range(rows)]


def test_an_audit_only_policy_is_recorded_and_not_enforced(gateway, ops, backend):
    tool = ops.tool(backend.transport())
    agent = ops.agent(tool)
    trial = {"name": unique(), "principals": f"agent:{agent.name}"}
    trial["permissions"] = {"resource": tool, "allowed": False}

    ops.apply(policies=[trial | {"mode": "audit_only"}])
    reply = agent.call(tool)
    ops.apply(policies=[trial])

    assert (reply.outcome, agent.call(tool).outcome) == (SUCCESS, DENIED)
    assert gateway.record(reply)["if_enforced"]["rules"] == [f"{trial['name']}#1"]


def test_an_agent_is_audit_only_for_the_stated_time(gateway, ops, operator, backend):
    tool, agent = ops.tool(backend.transport()), ops.agent()
    path = f"agents/{agent.name}/audit-only"

    assert operator.post(path, {"seconds": 600})["state"]["audit_only_until"]
    reply = agent.call(tool)
    operator.post(path, {"seconds": 0.05})

    assert reply.outcome == SUCCESS
    assert gateway.record(reply)["if_enforced"]["decision"] == "deny"
    eventually(lambda: agent.call(tool).outcome == (404, "unknown_tool"))


def test_a_session_gets_what_both_may_do_and_carries_its_user(gateway, ops, backend, people):
    both = ops.tool(backend.transport(), inject={"who": "user.id"})
    agents_only, users_only = ops.tool(backend.transport()), ops.tool(backend.transport())
    alice, _ = people({"resource": [both, users_only]})
    session = ops.agent(both, agents_only, acts_for="user:*").session(user=alice)

    reply = session.call(both)

    assert backend.received[0].query == {"who": [alice]}
    assert gateway.record(reply)["user"] == alice
    assert session.call(agents_only).outcome == DENIED
    assert session.call(users_only).outcome == (404, "unknown_tool")
    assert [tool["tool_id"] for tool in session.get("/api/v1/tools")["results"]] == [both]


def test_an_agent_acts_only_for_those_it_may_and_only_while_it_may(ops, backend, people):
    tool = ops.tool(backend.transport())
    alice, bob = people({"resource": tool})
    agent = ops.agent(tool, acts_for=f"user:{alice}")
    session = agent.session(user=alice)

    assert agent.post("/api/v1/sessions", {"user": bob}).outcome == DENIED
    assert session.call(tool).outcome == SUCCESS
    ops.apply(agents=[{"name": agent.name}])
    assert session.call(tool).outcome == DENIED


def test_require_user_refuses_a_bare_key_and_a_session_for_nobody(ops, backend, people):
    tool = ops.tool(backend.transport())
    alice, _ = people({"resource": tool})
    agent = ops.agent(tool, acts_for="*", require_user=True)

    assert agent.call(tool).outcome == agent.post("/api/v1/sessions").outcome == DENIED
    assert agent.session(user=alice).call(tool).outcome == SUCCESS


def test_a_sessions_token_opens_no_other_and_dies_with_its_key(ops, backend):
    tool = ops.tool(backend.transport())
    agent = ops.agent(tool, acts_for="*")
    session = agent.session()

    assert session.post("/api/v1/sessions", {"user": "boss"}).outcome == DENIED
    assert session.call(tool).outcome == SUCCESS
    revoke_key(AgentKey.objects.get(agent__name=agent.name), "tests")
    assert session.call(tool).outcome == (401, "unauthenticated")


def test_one_users_calls_and_keys_are_not_anothers(ops, backend, people):
    tool = ops.tool(backend.transport("/", {"for": "first"}, {"for": "second"}, method="POST"))
    users = people({"resource": tool, "action": "write"})
    agent = ops.agent(tool, acts_for="*")
    alice, bob = (agent.session(user=user) for user in users)

    hers, his = (each.call(tool, headers={"Idempotency-Key": "k"}) for each in (alice, bob))

    assert (hers["data"], his["data"]) == ({"for": "first"}, {"for": "second"})
    assert agent.session(user=users[0]).follow(hers)["data"] == hers["data"]
    for stranger in (bob, agent):
        assert stranger.follow(hers).outcome == (404, "unknown_call")
        assert stranger.post(f"/api/v1/calls/{hers['call_id']}/cancel").http_status == 404
