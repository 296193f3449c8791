"""In real Chromium."""

import json
import re
import time

import pytest
from playwright.sync_api import expect

from audit.entries import Entry
from executor import breakers
from executor.durable import approvals
from policies.models import Agent
from registry.models import Tool
from tests.audit.support import LOG, call_entry, trace_url, write
from tests.support.backend import Answer
from tests.support.browser import staff_member
from tests.support.ops import unique
from tests.support.waiting import eventually

MARKUP = "</script><img src=x onerror=document.title=1 id=planted>{{7*7}}"

expect.set_options(timeout=30_000)


@pytest.fixture
def page(console):
    return console(staff_member("Auditor"))


def test_an_auditor_finds_a_call_replays_its_trace_and_runs_it_again(page, gateway, ops, backend):
    order = {"status": "paid", "cost": 7}
    answers = Answer({}, 503), order, order | {"status": "refunded"}
    read = ops.tool(backend.transport("/order", *answers))
    refund = ops.tool(backend.transport("/refund", method="POST"))
    flow, trace, approver = unique("flow"), unique("trace"), staff_member("Approver")
    steps = [
        {"id": "look", "tool": read, "arguments": {"order_no": '"Z77"'}},
        {"id": "pay", "tool": refund},
    ]
    ops.apply(workflows=[{"tool_id": flow, "description": "Refund.", "steps": steps}])
    agent = ops.agent(
        flow,
        {"resource": read, "action": "read", "field_filter": ["status"]},
        {"resource": refund, "action": "write", "approval": True},
    )
    reply = agent.call(flow, trace_id=trace, wait=0)
    [waiting] = eventually(lambda: gateway.records(tool_id=refund, kind="wait"))
    rows, panel = page.get_by_role("treeitem"), page.get_by_label("This step")

    page.goto(trace_url(trace))
    expect(rows).to_contain_text([flow, read, refund])
    expect(rows.nth(2).get_by_role("img", name="Awaiting approval")).to_be_visible()
    expect(rows.nth(2)).to_have_attribute("aria-level", "2")
    approvals.approve(waiting["call_id"], approver, "It was damaged.")
    gateway.record(reply)

    page.get_by_role("link", name="Audit log").click()
    page.get_by_label("Agent", exact=True).fill(agent.name)
    page.get_by_label("Search", exact=True).fill("z77")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#records tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    assert json.loads(download.value.path().read_text())["tool_id"] == read

    page.get_by_role("link", name=trace).click()
    expect(rows.nth(1)).to_contain_text("×2")
    for words in ('"Z77"', f"{agent.name}#2", "Fields removed", "cost", '"paid"', "Queue"):
        expect(panel).to_contain_text(words)
    page.keyboard.press("ArrowRight")
    for words in ("Waiting for approval", approver.username, "It was damaged.", "Only a read"):
        expect(panel).to_contain_text(words)
    page.keyboard.press("Home")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(1)

    page.get_by_label("Speed").select_option("4")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#counter")).to_have_text("3 / 3")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.get_by_role("button", name="Previous step").click()
    page.get_by_role("button", name="Run again and compare").click()
    expect(page.locator("del")).to_have_text(re.compile("paid"))
    expect(page.locator("ins")).to_have_text(re.compile("refunded"))


def test_an_auditor_reads_a_change_of_configuration_and_verifies_the_log(page, gateway, ops):
    name = ops.agent(description="Before.").name
    ops.apply(agents=[{"name": name, "description": "After."}])
    eventually(lambda: gateway.records(agent=name, status="changed"))
    page.goto(f"{LOG}?kind=config&status=changed&agent={name}")
    page.locator("#records a").click()
    expect(page.locator(".step")).to_contain_text(re.compile(r"Author\s*tests"))
    expect(page.locator("del")).to_contain_text("Before.")
    expect(page.locator("ins")).to_contain_text("After.")

    page.get_by_role("link", name="Verify").click()
    page.get_by_role("button", name="Verify").click()
    expect(page.get_by_role("status")).to_have_text("The log is intact.")
    page.get_by_label("A checkpoint that you kept").fill("1:" + "0" * 64)
    page.get_by_role("button", name="Verify").click()
    expect(page.get_by_role("status")).to_contain_text("Record 1 is not the one that was written")


def test_a_long_trace_is_played_scrubbed_and_searched(page, gateway):
    trace, agent, began = unique("trace"), unique("agent"), time.time() - 400 * 86400
    write(
        call_entry(trace_id=trace, agent=agent, tool_id=f"tool_{n}.", at=began + n, duration_ms=50)
        for n in range(2000)
    )
    selected = page.get_by_role("treeitem", selected=True)
    page.goto(trace_url(trace))
    expect(selected).to_contain_text("tool_0.")
    assert page.get_by_role("treeitem").count() < 60
    page.keyboard.press("End")
    expect(selected).to_contain_text("tool_1999.")
    expect(selected).to_be_in_viewport()
    page.locator("#axis").click()
    expect(selected).to_contain_text(re.compile(r"tool_(99|100)\d\."))
    page.keyboard.press("Space")
    expect(selected).not_to_contain_text(re.compile(r"tool_(99|100)\d\."))
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Play")).to_be_visible()

    page.goto(f"{LOG}?agent={agent}&q=tool_3.")
    expect(page.locator("#records tr")).to_contain_text(["tool_3."])

    # A request that runs out of time leaves the page short. A larger page is as short.
    def enlarge(route):
        route.fulfill(response=(got := route.fetch()), body=got.text().replace('e="50"', 'e="150"'))

    page.route(f"**/?agent={agent}", enlarge)
    page.goto(f"{LOG}?agent={agent}")
    expect(page.locator("#records tr")).to_have_count(150)
    expect(page.locator("#records tr").last).to_contain_text("tool_1850.")


def test_the_dashboard_shows_traffic_and_what_needs_a_person(console, gateway, ops, backend):
    tool = ops.tool(backend.transport("/", {}, Answer({}, 500), method="POST"))
    held = {"resource": tool, "action": "write", "when": "has(args.big)", "approval": True}
    agent = ops.agent(tool, held, runaway={"identical_failures": 2})
    replies = [agent.call(tool), agent.call(tool)]
    agent.call(tool, {"big": True})
    replies += [agent.call("missing") for _ in range(2)]
    eventually(lambda: Agent.objects.get(name=agent.name).suspended_reason)
    ref = max(gateway.record(reply)["tool_ref"] for reply in replies)
    breakers.trip(f"tool/{tool}", "tests")
    write([Entry(kind="alert", tool_id=tool, tool_ref=ref, details={"message": MARKUP})])
    rights = [
        ("audit_tool", Tool.objects.get(pk=ref)),
        ("view_agent", Agent.objects.get(name=agent.name)),
    ]
    page = console(staff_member(on_objects=rights))
    page.goto("/admin/")
    for name in ("Waiting approvals", "Unknown outcomes", "Suspended agents", "Open breakers"):
        expect(page.get_by_role("region", name=name).locator(".concern-figure")).to_have_text("1")
    breakers.reset(f"tool/{tool}", "tests")
    expect(page.get_by_role("region", name="Alerts")).to_contain_text(MARKUP)
    expect(page.get_by_role("region", name="Busiest agents")).to_contain_text(agent.name)
    page.get_by_role("link", name="Week").click()
    expect(page.get_by_role("region", name="Calls").locator("dd")).to_have_text(
        ["2", "50%", "0", "1"]
    )
    page.wait_for_function("() => window.Chart?.getChart('calls')")
    drawn = page.evaluate("Chart.getChart('calls').data.datasets.map(each => each.data)")
    assert [sum(series) for series in drawn] == [1, 0, 1]


def test_what_agents_and_backends_wrote_stays_text(page, gateway, ops, backend):
    tool, trace = ops.tool(backend.transport("/", {MARKUP: MARKUP})), unique("trace")
    calls = [{"tool_id": name, "arguments": {"text": MARKUP}} for name in (tool, MARKUP)]
    replies = ops.agent(tool).post("/api/v1/calls", {"calls": calls, "trace_id": trace})["results"]
    first, _ = map(gateway.record, replies)
    for path in (f"{LOG}?q={trace}", f"{LOG}{first['seq']}/change/", trace_url(trace)):
        page.goto(path)
        expect(page.locator("#content")).to_contain_text(MARKUP)
        expect(page.locator("#planted")).to_have_count(0)
    page.get_by_role("button", name="Run again and compare").click()
    expect(page.locator(".c-diff")).to_contain_text("id=planted>{{7*7}}")
    expect(page.locator("#planted")).to_have_count(0)
