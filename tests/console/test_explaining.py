"""The pages that say who may call what, and why."""

import re

import pytest

from executor.admin.matrix import TOOLS_A_PAGE
from tests.support.backend import Backend
from tests.support.ops import unique

EXPLAIN, MATRIX = "/admin/policies/policy/explain/", "/admin/policies/policy/matrix/"
VERDICTS = {"success": "Yes, it would run", "awaiting_approval": "Yes, once a person approves"}


@pytest.fixture(scope="module")
def refunds(ops):
    backend, user = Backend(), unique("user")
    schema = {"type": "object", "properties": {"amount": {"type": "number"}}}
    tool_id = ops.tool(backend.transport(), input_schema=schema)
    agent = ops.agent(
        {"resource": tool_id, "when": "args.amount <= 100", "field_filter": ["ok"]},
        {"resource": tool_id, "when": "args.amount > 100", "approval": True},
        {"resource": tool_id, "when": "args.amount > 900", "allowed": False},
        acts_for=[f"user:{user}*"],
    )
    grant = {"resource": tool_id, "when": "args.amount < 10"}
    ops.apply(policies=[{"name": user, "principals": [f"user:{user}"], "permissions": [grant]}])
    yield tool_id, agent, user, backend
    backend.stop()


@pytest.mark.parametrize(
    ("amount", "suffix", "words"),
    [
        (50, None, "Fields it seesok"),
        (500, None, "#2"),
        (1000, None, "#3 denies read"),
        (None, None, "Cannot be evaluated"),
        ("ten", None, "invalid_arguments"),
        (5, "", "Applies"),
        (50, "", "No rule allows user"),
        (5, "_other", "No rule allows user"),
    ],
)
def test_the_explanation_agrees_with_the_real_call(admin, refunds, amount, suffix, words):
    tool_id, agent, user, backend = refunds
    user, calls = "" if suffix is None else user + suffix, len(backend.received)
    arguments = {} if amount is None else {"amount": amount}
    asked = {"agent": agent.name, "tool": tool_id, "user": user, "arguments": str(arguments)}
    page = admin.get(EXPLAIN).submit(asked)
    assert len(backend.received) == calls
    assert words in page.text

    real = (agent.session(user=user) if user else agent).call(tool_id, arguments)
    refused = (
        real["error"] and f"No, it would be refused. {real['error']['code']} {real['summary']}"
    )
    assert (refused or VERDICTS[real["status"]]) in page.text


def test_a_mistyped_tool_gets_the_nearest_name(admin, refunds):
    tool_id, agent, *_ = refunds
    page = admin.get(EXPLAIN, agent=agent.name, tool=tool_id + "x")
    assert f"Did you mean {tool_id}?" in page.errors["tool"][0]


def cells(page):
    return dict(re.findall(r'&amp;tool=\w+?\.(\w+)&amp;user=\w*">([^<]+)', page.html))


def test_the_matrix_is_paged_and_filtered_and_tells_each_kind_of_access(admin, ops, backend):
    stem = unique("m")
    names = ["all", "approval", "denied", "depends", "limited", "unnamed", "wrong_action"]
    fillers = [f"z{number}" for number in range(TOOLS_A_PAGE)]
    ops.apply(
        tools=[
            {"tool_id": f"{stem}.{n}", "transport": backend.transport()} for n in names + fillers
        ]
    )
    agent = ops.agent(
        {"resource": [f"{stem}.all", f"{stem}.denied"]},
        {"resource": f"{stem}.approval", "approval": True},
        {"resource": f"{stem}.denied", "allowed": False},
        {"resource": f"{stem}.depends", "when": "args.n > 1"},
        {"resource": f"{stem}.limited", "rate_limit": "1/s"},
        {"resource": f"{stem}.wrong_action", "action": "write"},
        acts_for=["user:*"],
    )
    asked = {"tools": stem.upper(), "agents": agent.name}
    first, second = (cells(admin.get(MATRIX, **asked, page=number)) for number in (1, 2))
    assert [first[name] for name in names] == [
        "Allowed",
        "Approval",
        "Denied",
        "Depends",
        "With limits",
        "–",
        "–",
    ]
    assert sorted([*first, *second]) == sorted(names + fillers)
    assert list(cells(admin.get(MATRIX, **asked, granted="on"))) == [
        "all",
        "approval",
        "depends",
        "limited",
    ]
    assert set(cells(admin.get(MATRIX, **asked, user=unique())).values()) == {"–"}
