"""What ops are told before a rule is saved: lint, and what-if."""

import json

import pytest

from executor.config.documents import edits_in
from executor.config.planning import plan
from registry.models import Tool
from tests.support.ops import TESTS, unique
from tests.support.staff import Manager, team

INPUT = {
    "env": {"type": "string"},
    "tier": {"enum": ["gold", "free"]},
    "amount": {"type": "integer"},
    "to": {"type": "object", "properties": {"city": {"type": "string"}}},
}
OUTPUT = {"items": {"type": "array", "items": {"type": "object", "properties": {"sku": {}}}}}


@pytest.fixture(scope="module")
def tool(ops):
    name = unique()
    return ops.tool(
        {"type": "http", "url": "http://backend.invalid"},
        tool_id=f"{name}_query",
        resource=f"crm://{name}/detail",
        input_schema={"type": "object", "properties": INPUT},
        output_schema={"type": "object", "properties": OUTPUT},
        inject={"who": "agent.name"},
    )


def notes(tool, *permissions):
    rules = [{"resource": tool, **each} for each in permissions]
    policy = {"name": "linted", "principals": "agent:nobody", "permissions": rules}
    return " ".join(map(str, plan(edits_in({"policies": [policy]}), TESTS).notes))


@pytest.mark.parametrize("effect", [{"allowed": False}, {"approval": True}])
@pytest.mark.parametrize(
    ("when", "flagged"),
    [
        ('args.env == "production"', "args.env"),
        ('args["env"].startsWith("prod")', "args.env"),
        ('args.to.city in ["Paris"]', "args.to.city"),
        ('args.tier == "gold" && args.amount > 5', None),
        ('args.who == "args.env"', None),
        ("has(args.env) || size(args.env) > 9 || args.env.size() > 9", None),
    ],
)
def test_a_denial_or_approval_on_free_text_is_flagged(tool, effect, when, flagged):
    told = notes(tool, effect | {"when": when})

    assert f"permissions[0].when: {flagged} is free text" in told if flagged else told == ""
    assert notes(tool, {"when": when}) == ""


def test_a_rule_that_matches_no_tool_is_flagged_with_the_nearest_match(tool):
    name = tool.removesuffix("_query")

    assert f"Did you mean 'crm://{name}/*'?" in notes(f"{name}/*", {})
    assert f"Did you mean '{tool}'?" in notes(f"{name}_qeury", {})
    assert f"the action of {tool} is read" in notes(tool, {"action": "write"})
    assert notes(f"crm://{name}/*", {}) == notes("*_query", {}) == ""


def test_a_filter_that_keeps_nothing_is_flagged(tool):
    sku, other = {"field_filter": "items.sku"}, {"field_filter": "total"}

    assert "keeps nothing" in notes(tool, {"field_filter": []})
    assert "output_schema" in notes(tool, {"field_filter": "items.price"})
    assert "with rule linted#2" in notes(tool, sku, other)
    assert notes(tool, sku, {"field_filter": "items"}) == ""


def test_removing_a_tool_flags_the_rule_that_named_it(ops):
    tool = ops.tool({"type": "http", "url": "http://backend.invalid"})
    agent = ops.agent(tool, "never_existed")

    [note] = ops.remove("tools", tool).notes

    assert note.path == ("policies", agent.name, "permissions", 0, "resource")


@pytest.fixture(scope="module")
def history(gateway, ops):
    """An agent, its tool, and four recorded calls."""
    transport = {"type": "http", "url": f"{gateway.url}/healthz"}
    tool = ops.tool(transport)
    agent = ops.agent({"resource": tool, "when": "args.amount < 1000"})
    for amount in (5, 500, 600, 5000):
        gateway.record(agent.call(tool, {"amount": amount, "phone": "13800138000"}))
    return agent, tool


def forecast(manager, history, *permissions):
    agent, tool = history
    rules = [{"resource": tool, **each} for each in permissions]
    return manager.patch(f"policies/{agent.name}", {"permissions": rules}, dry_run=True)["what_if"]


@pytest.mark.parametrize(
    ("permission", "expected"),
    [
        ({"when": "args.amount < 100"}, [("allowed", "denied", 2)]),
        ({"when": "args.amount <= 600"}, []),
        ({}, [("denied", "allowed", 1)]),
        ({"approval": True}, [("allowed", "approval", 3), ("denied", "approval", 1)]),
        ({"when": "args.amount < 1000", "max_rows": 5}, [("allowed", "allowed (5 rows)", 3)]),
    ],
)
def test_what_if_shows_the_calls_that_would_change(operator, history, permission, expected):
    found = forecast(operator, history, permission)

    assert [(c["before"], c["after"], c["calls"]) for c in found["changed"]] == expected
    assert (found["replayed"], found["unjudged"]) == (4, [])


def test_what_if_does_not_judge_by_masked_arguments(operator, history):
    found = forecast(operator, history, {"when": 'args.phone.startsWith("138")'})

    [unjudged] = found["unjudged"]
    assert (found["changed"], unjudged["calls"]) == ([], 4)
    assert "args.phone" in unjudged["reason"]


def test_what_if_shows_only_calls_that_its_author_may_audit(gateway, history):
    auditing = [("audit_tool", Tool.objects.get(name=history[1]))]
    blind, sighted = (
        Manager.of(gateway, team("change_policy", on_objects=rights)) for rights in ([], auditing)
    )

    assert [forecast(each, history)["replayed"] for each in (blind, sighted)] == [0, 4]


def test_a_dry_run_prints_what_if_and_saves_nothing(gateway, history):
    agent, tool = history
    edit = {"agents": [{"name": agent.name, "require_user": True}]}

    printed = gateway.run("apply", "-", "--dry-run", stdin=json.dumps(edit)).stdout

    assert f"3 calls of {tool} by {agent.name}: allowed -> denied. This agent may only" in printed
    assert agent.get("/api/v1/tools").http_status == 200
