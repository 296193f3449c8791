"""Workflows in the console and the management API."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from audit import journal
from audit.entries import Entry
from executor.workflows import layout
from tests.connectors.upstream.agents import completion
from tests.support.browser import staff_member
from tests.support.gateway import Agent
from tests.support.ops import unique
from tests.support.pages import Staff, row_of
from tests.support.staff import Manager
from tests.support.waiting import eventually
from tests.workflows.test_running import BROKEN, REFUSES, paths, paused


@pytest.fixture
def in_doubt(write, workflow):
    """A run that has made `a`, and is paused since `b` may have happened."""
    steps = [
        {"id": "a", "tool": write("a", {"password": "step-data"}), "undo": {"tool": write("una")}},
        {"id": "b", "tool": write("b", BROKEN, {})},
        {"id": "c", "tool": write("c")},
    ]
    name, agent = workflow(*steps)
    started = agent.call(name, {"password": "its-argument"}, wait=0)
    paused(agent, started)
    return name, agent, started


@pytest.mark.parametrize(
    ("verb", "body", "ending", "made", "told"),
    [
        ("resume", None, "success", ["a", "b", "c"], "Went on past the paused step b"),
        ("retry", {"step": "b"}, "success", ["a", "b", "b", "c"], "Made the paused step b again"),
        ("cancel", None, "cancelled", ["a", "b", "una"], "Cancelled the workflow"),
    ],
)
def test_ops_steer_by_the_api_and_others_cannot(
    gateway, backend, in_doubt, verb, body, ending, made, told
):
    _name, agent, started = in_doubt
    path, ops = f"calls/{started['call_id']}/{verb}", Manager.of(gateway, "Ops")

    assert Manager.of(gateway, "Auditor", "Approver").post(path, body).http_status == 404
    assert ops.post(path, body).http_status == 200

    assert (agent.follow(started)["status"], paths(backend)) == (ending, made)
    assert ops.post(path, body).outcome == (409, "conflict")
    [record] = eventually(lambda: gateway.records(kind="steering", call_id=started["call_id"]))
    page = Staff(gateway, ops.user).get(f"/admin/audit/record/{record['seq']}/change/")
    assert told in page.text
    assert ops.user.username in page.text


def test_a_team_steers_its_workflow_but_judges_no_other_teams_write(gateway, backend, in_doubt):
    name, _agent, started = in_doubt
    team = Manager.of(gateway, on_objects=[("change_tool", row_of("workflows", name))])
    path, url = f"calls/{started['call_id']}", f"/admin/executor/workflowrun/{started['call_id']}/"
    other = staff_member(on_objects=[("change_tool", row_of("tools", in_doubt_tool(name)))])

    page = Staff(gateway, team.user).get(url)

    assert "Paused at b" in page.text
    assert not re.search("step-data|its-argument", page.html)
    assert Staff(gateway, other).post(f"{url}change/", {"verb": "cancel"}).status == 404
    assert Staff(gateway, staff_member("Approver")).get(url).status == 403
    assert team.post(f"{path}/retry").outcome == (403, "permission_denied")
    assert team.post(f"{path}/retry", {"step": "a"}).outcome == (409, "conflict")
    assert team.post(f"{path}/retry", {"step": ["b"]}).outcome == (400, "invalid_request")
    assert paths(backend) == ["a", "b"]
    assert team.post(f"{path}/cancel").http_status == 200


def in_doubt_tool(name):
    return row_of("workflows", name).document()["steps"][1]["tool"]


def test_an_operator_writes_a_workflow_tries_it_and_mends_its_run(ops, backend, write, console):
    first, second, name = write("a", {"n": 1}), write("b", REFUSES, {}), unique("workflow")
    agent = ops.agent()
    page = console(staff_member(superuser=True))
    page.goto("/admin/executor/workflow/add/")
    page.get_by_label("Tool ID").fill(name)
    page.select_option("[name=on_failure]", "pause")
    page.fill("[name='steps.0.tool']", first)
    page.get_by_role("button", name="Add step").click()
    page.fill("[name='steps.1.id']", "second")
    page.fill("[name='steps.1.tool']", second)
    page.fill("[name='steps.1.when']", "steps.first.data.n == 1 && '<b>' != ''")
    page.get_by_role("button", name="Save").click()

    expect(page.locator("#graph .g-arrow")).to_have_text(["first → second"])
    expect(page.locator("[data-step=second]")).to_contain_text("== 1 && '<b>' != ''")
    ops.permit(agent, name, first, second)
    page.get_by_role("link", name="Try it").click()
    expect(page.get_by_label("Agent")).to_be_visible()
    started = agent.call(name, wait=0)
    paused(agent, started)

    page.goto("/admin/")
    page.get_by_role("region", name="Paused workflows").get_by_role("link", name=name).click()
    expect(page.locator("[data-step=first]")).to_contain_text("Success")
    expect(page.locator("[data-step=second]")).to_contain_text("Paused")
    page.get_by_role("button", name="Retry the step").click()

    assert (agent.follow(started)["status"], paths(backend)) == ("success", ["a", "b", "b"])
    page.goto(f"/admin/executor/workflowrun/?q={name}")
    expect(page.locator("#result_list tbody tr")).to_contain_text(["Success"])


def test_an_operator_is_asked_before_a_run_is_cancelled(backend, in_doubt, console):
    _name, agent, started = in_doubt
    page = console(staff_member("Ops"))
    page.goto(f"/admin/executor/workflowrun/{started['call_id']}/change/")
    page.get_by_role("button", name="Cancel the run").click()
    page.get_by_role("button", name="Cancel and undo").click()

    assert (agent.follow(started)["status"], paths(backend)) == ("cancelled", ["a", "b", "una"])
    page.reload()
    expect(page.locator(".g-step .c-badge")).to_have_text(["Undone", "Unknown", "Not started"])


@pytest.mark.parametrize(
    ("kind", "details", "told"),
    [
        ("overload", {"requests": 37}, "Requests turned away within a second: 37"),
        ("callback", {}, "After the call had ended, the backend reported: Error"),
    ],
)
def test_the_log_tells_rare_records_in_a_sentence(gateway, kind, details, told):
    name = unique("agent")
    journal.append(Entry(kind=kind, status="error", agent=name, details=details))
    eventually(lambda: gateway.records(agent=name))

    log = Staff(gateway, staff_member("Auditor")).get("/admin/audit/record/", agent=name)

    assert told in log.text


@given(st.lists(st.tuples(st.sets(st.integers(0, 11)), st.integers(60, 120)), min_size=1))
def test_no_steps_overlap_and_each_stands_right_of_those_it_waits_for(steps):
    waits = {str(n): [str(m) for m in needs if m < n] for n, (needs, _) in enumerate(steps)}

    drawn = layout.lay_out(waits, {str(n): height for n, (_, height) in enumerate(steps)})

    for name, box in drawn.boxes.items():
        assert 0 < box.y < box.y + box.height < drawn.height
        assert all(drawn.boxes[other].x + layout.WIDTH < box.x for other in waits[name])
        beside = [each for key, each in drawn.boxes.items() if each.x == box.x and key != name]
        assert not any(each.y <= box.y <= each.y + each.height for each in beside)


def test_an_approver_goes_from_the_dashboard_to_a_step_and_the_workflow_goes_on(
    ops, backend, write, workflow, console
):
    staging, production, close = (write(name) for name in ("staging", "production", "close"))
    tools = {"staging": staging, "production": production, "close": close}
    name, agent = workflow(*({"id": step, "tool": tool} for step, tool in tools.items()))
    ops.permit(
        agent, name, staging, close, {"resource": production, "action": "write", "approval": True}
    )
    started = agent.call(name)
    eventually(lambda: agent.follow(started, wait=0)["status"] == "awaiting_approval")
    page = console(staff_member(on_objects=[("approve_tool", row_of("tools", production))]))

    page.goto("/admin/")
    expect(page.get_by_role("link", name="Workflow runs")).to_have_count(0)
    page.get_by_role("link", name=production).click()
    assert paths(backend) == ["staging"]
    page.get_by_role("button", name="Approve").click()

    expect(page.get_by_text("A call waits here when a rule asks")).to_be_visible()
    eventually(lambda: agent.follow(started)["status"] == "success")
    assert paths(backend) == ["staging", "production", "close"]


def test_a_step_may_be_an_agent_whose_calls_join_the_trace(gateway, ops, backend, write, workflow):
    lookup = ops.tool(backend.transport("/lookup", {"sales": 7}))

    def think(request):
        me = Agent(gateway, "", request.headers["Reach-Delegation"])
        return completion(f"Sales were {me.call(lookup)['data']['sales']}.")

    backend.on("/chat/completions", think)
    analyst = ops.agent(lookup, endpoint={"protocol": "openai", "url": backend.url})
    ask = ops.tool({"type": "agent", "agent": analyst.name})
    name, agent = workflow(
        {"id": "ask", "tool": ask, "arguments": {"message": '"How were sales?"'}},
        {"id": "tell", "tool": write("tell"), "arguments": {"text": "steps.ask.data"}},
    )

    reply = agent.call(name)

    assert (reply["status"], backend.received[-1].json) == ("success", {"text": "Sales were 7."})
    [step] = eventually(lambda: gateway.records(tool_id=ask, kind="call"))
    [nested] = eventually(lambda: gateway.records(parent_id=step["call_id"], kind="call"))
    assert (nested["agent"], nested["trace_id"]) == (analyst.name, reply["trace_id"])
