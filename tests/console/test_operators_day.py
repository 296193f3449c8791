"""An operator's day, in a real browser."""

import pytest
from playwright.sync_api import expect

from executor.admin.pages import row_url
from tests.support.browser import staff_member
from tests.support.gateway import Agent
from tests.support.ops import unique
from tests.support.pages import row_of
from tests.support.waiting import eventually


@pytest.fixture
def page(console):
    page = console(staff_member("Ops"), permissions=["clipboard-read", "clipboard-write"])
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    # A page can show before its scripts have run.
    page.wait_for_load_state()


def save(page):
    press(page, "Save")
    expect(page.get_by_text("was saved.")).to_be_visible()


def field(scope, label):
    return scope.get_by_label(label, exact=True)


def choose(page, label, option):
    """And wait until the form has been drawn again."""
    form = page.locator("#entry").element_handle()
    field(page, label).select_option(option)
    form.wait_for_element_state("hidden")


def test_from_an_empty_form_to_a_working_agent_and_back(page, gateway, backend):
    credential, connector, tool_id, name = (unique(each) for each in ("key", "crm", "order", "bot"))
    backend.on("/orders/A1", {"status": "<b>shipped</b>", "phone": "555"})

    page.goto("/admin/registry/credential/add/")
    field(page, "Name").fill(credential)
    choose(page, "Type", "api_token")
    field(page, "Token").fill("day-secret")
    save(page)

    page.goto("/admin/registry/connector/add/")
    field(page, "Name").fill(connector)
    choose(page, "Type", "http")
    field(page, "Base URL").fill(backend.url)
    choose(page, "Credential", credential)
    press(page, "Test connection")
    expect(page.locator("#probe.c-good")).to_be_visible()
    save(page)

    follow(page, "Add a tool")
    field(page, "Tool ID").fill(tool_id)
    field(page, "Path").fill("/orders/{order_no}")
    field(page, "Input schema").fill("properties: {number: {type: string}}")
    press(page, "Save")
    expect(page.locator("[data-field=transport] .f-error")).to_contain_text("needs 'order_no'")
    page.wait_for_load_state()
    field(page, "Input schema").fill('{"properties": {"order_no": {"type": "string"}}}')
    field(page, "Examples").fill("- order_no: A1")
    save(page)

    page.goto("/admin/policies/agent/add/")
    field(page, "Name").fill(name)
    save(page)
    follow(page, "Grant access")
    field(page, "Tool").fill(tool_id[:-1])
    expect(page.locator(f"datalist option:text-is('{tool_id}')")).to_be_attached()
    field(page, "Tool").fill(tool_id)
    press(page, "Review the rule")
    field(page, "Field filter").fill("status")
    save(page)
    policy = page.url

    page.goto(row_url(row_of("tools", tool_id)))
    follow(page, "Try it")
    field(page, "Agent").select_option(name)
    press(page, "Make the call")
    expect(page.locator("#answer")).to_contain_text('"status": "<b>shipped</b>"')
    assert backend.received[-1].headers["Authorization"] == "Bearer day-secret"

    page.goto(row_url(row_of("agents", name)))
    follow(page, "Issue a key")
    press(page, "Issue the key")
    page.locator("#key").wait_for()
    page.wait_for_load_state()
    page.get_by_role("button", name="Copy").first.click()
    agent = Agent(gateway, name, page.evaluate("navigator.clipboard.readText()"))
    reply = agent.call(tool_id, {"order_no": "A1"})
    assert reply["data"] == {"status": "<b>shipped</b>"}
    gateway.record(reply)

    page.goto(policy)
    press(page, "Add rule")
    denial = page.locator("[data-field='permissions.1']")
    field(denial, "Resource").fill(tool_id)
    field(denial, "Allowed").uncheck()
    # Enter saves, and does not press the first rule's Remove.
    field(denial, "Rate limit").press("Enter")
    expect(page.locator("#what-if")).to_contain_text("Denied")
    press(page, "Save anyway")
    expect(page.get_by_text("was saved.")).to_be_visible()
    assert agent.call(tool_id).outcome == (403, "permission_denied")

    page.goto(f"/admin/policies/policy/matrix/?tools={tool_id}&agents={name}")
    follow(page, "Denied")
    expect(page.locator("#verdict")).to_contain_text(f"#2 denies read on {tool_id}")

    page.goto(row_url(row_of("agents", name)))
    press(page, "Revoke")
    expect(page.locator("#keys")).to_contain_text("Revoked")
    eventually(lambda: agent.call(tool_id).http_status == 401)


def test_the_editor_indents_converts_and_marks_the_wrong_line(page):
    page.goto("/admin/registry/tool/add/")
    schema, place = field(page, "Input schema"), page.locator("[data-field=input_schema]")
    schema.press_sequentially("properties:\nid:\nmaximum: 123456789012345678901234\ntype: integr")
    expect(place.locator(".f-error")).to_contain_text("Did you mean 'integer'?")
    expect(place.locator(".f-wrong")).to_have_text("    type: integr")

    schema.press("Backspace")
    schema.press_sequentially("er")
    expect(place.locator(".f-error")).to_have_count(0)
    press(place, "As JSON")
    expect(place.locator("pre")).to_contain_text('"maximum": 123456789012345678901234,')
    assert place.locator("pre > span").all_text_contents() == schema.input_value().split("\n")

    schema.press("Escape")
    schema.press("Tab")
    expect(schema).not_to_be_focused()
