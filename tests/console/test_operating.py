"""Trying a tool, keys, switches and breakers."""

import html
import json
import re
import subprocess
from datetime import date, timedelta

import anyio
import httpx2
import pytest
from django.utils import timezone
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from executor import switches
from executor.admin.pages import row_url
from tests.support.gateway import Agent
from tests.support.ops import unique
from tests.support.pages import row_of
from tests.support.waiting import eventually

BREAKERS = "/admin/registry/connector/breakers/"


def press(admin, section, name, button, **values):
    return admin.post(row_url(row_of(section, name), button), values)


def block(page, name):
    return html.unescape(
        re.search(rf'<pre class="c-code" id="{name}">(.*?)</pre>', page.html, re.S)[1]
    )


def test_a_tried_call_obeys_the_agents_rules_and_names_who_made_it(admin, gateway, ops, backend):
    tool_id = ops.tool(
        backend.transport("/", {"status": "paid", "phone": "hidden-phone"}), examples=[{"n": 1}]
    )
    agent, stranger = (
        ops.agent({"resource": tool_id, "field_filter": ["status"]}),
        ops.agent(unique()),
    )
    page = admin.open("tools", tool_id, "try").submit({"agent": agent.name})
    assert '"status": "paid"' in page.text
    assert "hidden-phone" not in page.html
    [record] = eventually(lambda: gateway.records(kind="call", tool_id=tool_id))
    assert (record["source"], record["staff"], record["agent"]) == (
        "admin",
        admin.user.username,
        agent.name,
    )
    assert "unknown_tool" in page.submit({"agent": stranger.name}).text
    assert [request.query for request in backend.received] == [{"n": ["1"]}]


def test_a_write_must_be_acknowledged_and_a_reload_does_not_repeat_it(admin, ops, backend):
    tool_id = ops.tool(backend.transport(method="POST"))
    page = admin.open("tools", tool_id, "try").submit({"agent": ops.agent(tool_id).name})
    assert "changes real data" in page.text
    assert list(page.errors) == ["real"]
    assert not backend.received
    page.submit({"real": "on"})
    answered = page.submit({"real": "on"})
    assert len(backend.received) == 1
    assert "real" not in answered.values
    answered.submit({"real": "on"})
    assert len(backend.received) == 2


def test_a_tried_call_that_waits_is_followed_only_by_its_maker(admin, staff, ops, backend):
    tool_id = ops.tool(backend.transport())
    agent = ops.agent({"resource": tool_id, "approval": True})
    page = admin.open("tools", tool_id, "try").submit({"agent": agent.name})
    again = page.url.path + re.search(r'href="(\?call=\w+)"', page.html)[1]
    assert "awaiting_approval" in admin.get(again).text
    assert "awaiting_approval" not in staff("Ops").get(again).text


def test_a_key_is_shown_once_and_dies_when_revoked(admin, gateway, ops):
    name = ops.agent(unique()).name
    form = admin.open("agents", name, "issue_key")
    assert list(form.submit({"expires": "2001-01-01"}).errors) == ["expires"]
    last_day = date.today() + timedelta(days=30)
    agent = Agent(gateway, name, block(form.submit({"expires": str(last_day)}), "key"))
    key = row_of("agents", name).keys.latest("pk")
    assert f"{key.expires_at:%F %T}" == f"{last_day} 23:59:59"
    assert agent.get("/api/v1/tools").http_status == 200
    assert agent.key not in admin.open("agents", name).html

    other = ops.agent(unique()).name
    assert press(admin, "agents", other, "revoke_key", key=key.pk).status == 404
    press(admin, "agents", name, "revoke_key", key=key.pk)
    eventually(lambda: agent.get("/api/v1/tools").http_status == 401)


def test_each_snippet_runs_as_it_stands(admin, ops, backend, capsys, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    model, write = unique("model"), ops.tool(backend.transport(method="POST"), tool_id=unique("a"))
    tool_id = ops.tool(backend.transport("/read"), examples=[{"q": "it's $HOME"}])
    message = {"role": "assistant", "content": "Two tools."}
    backend.on(
        "/v1/chat/completions",
        {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]},
    )
    ops.apply(models={model: {"base_url": f"{backend.url}/v1"}})
    page = admin.open(
        "agents", ops.agent(write, tool_id, f"model://{model}").name, "issue_key"
    ).submit()

    ran = subprocess.run(block(page, "curl"), shell=True, capture_output=True, check=True)
    assert json.loads(ran.stdout)["status"] == "success"
    assert [(r.path, r.query) for r in backend.received] == [("/read", {"q": ["it's $HOME"]})]

    exec(block(page, "openai-sdk"), {})
    assert capsys.readouterr().out == "Two tools.\n"

    async def listed(server):
        http = httpx2.AsyncClient(headers=server["headers"])
        async with http, Client(streamable_http_client(server["url"], http_client=http)) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert tool_id in anyio.run(listed, json.loads(block(page, "mcp"))["mcpServers"]["agent-reach"])


@pytest.mark.parametrize(
    ("section", "code"), [("tools", "permission_denied"), ("agents", "agent_suspended")]
)
def test_a_kill_switch_stops_calls_until_it_is_switched_on(admin, ops, backend, section, code):
    tool_id = ops.tool(backend.transport())
    agent = ops.agent(tool_id)
    name = tool_id if section == "tools" else agent.name
    assert admin.open(section, name, "switch").status == 405
    assert "Switched off" in press(admin, section, name, "switch", state="off").text
    eventually(lambda: agent.call(tool_id).outcome == (403, code))
    press(admin, section, name, "switch", state="on")
    eventually(lambda: agent.call(tool_id).outcome == (200, "success"))


def test_a_suspended_agent_is_resumed(admin, ops, backend):
    tool_id = ops.tool(backend.transport())
    agent = ops.agent(tool_id, runaway={"failures_in_a_row": 2})
    eventually(lambda: agent.call(unique()).outcome == (403, "agent_suspended"))
    eventually(lambda: "Suspended: " in admin.open("agents", agent.name).text)
    assert "Suspended" not in press(admin, "agents", agent.name, "resume").text
    eventually(lambda: agent.call(tool_id).outcome == (200, "success"))


def test_audit_only_has_a_banner_on_every_page_for_as_long_as_it_lasts(admin, staff, ops, backend):
    tool_id, agent = ops.tool(backend.transport()), ops.agent(unique())
    banner = f"{agent.name}: audit-only until"
    assert press(admin, "agents", agent.name, "audit_only", hours="9999").status == 400
    press(admin, "agents", agent.name, "audit_only", hours="4")
    left = row_of("agents", agent.name).audit_only_until - timezone.now()
    assert timedelta(hours=3) < left <= timedelta(hours=4)
    eventually(lambda: agent.call(tool_id).outcome == (200, "success"))
    for path in (
        "",
        "registry/tool/",
        "registry/tool/add/",
        "auth/group/",
        "policies/policy/matrix/",
    ):
        assert banner in admin.get(f"/admin/{path}").text
    unnamed = staff("Approver").get("/admin/").text
    assert "An agent: audit-only" in unnamed
    assert agent.name not in unnamed

    press(admin, "agents", agent.name, "audit_only", hours="0")
    eventually(lambda: agent.call(tool_id).outcome == (404, "unknown_tool"))
    switches.set_audit_only(row_of("agents", agent.name), "tests", timezone.now())
    assert banner not in admin.get("/admin/").text


def test_a_breaker_is_tripped_and_reset(admin, ops, backend):
    connector = unique("connector")
    ops.apply(connectors={connector: {"type": "http", "base_url": backend.url}})
    shared = ops.tool({"connector": connector, "path": "/"}, tool_id=f"{connector}_shared")
    own = ops.tool({"connector": connector, "path": "/", "breaker": {}}, tool_id=f"{connector}_own")
    agent, address = ops.agent(shared, own), f"{BREAKERS}?q={connector}"
    page = admin.post(address, {"trip": f"connector/{connector}"})
    assert f"connector/{connector} Open" in page.text
    assert f"tool/{own} Closed" in page.text
    assert shared not in page.text
    assert [agent.call(each).outcome for each in (shared, own)] == [
        (503, "circuit_open"),
        (200, "success"),
    ]
    admin.post(address, {"reset": f"connector/{connector}"})
    assert agent.call(shared).outcome == (200, "success")


def test_tool_and_agent_pages_show_who_called_what_and_advice(admin, ops, backend):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tool_id = ops.tool(backend.transport(), input_schema=schema, description="")
    agent = ops.agent(tool_id)
    for n in (1, 2, 3, "wrong"):
        agent.call(tool_id, {"n": n})
    eventually(lambda: f"{agent.name} 4 75%" in admin.open("tools", tool_id).text)
    page = admin.open("agents", agent.name)
    assert "Calls in 24 hours4 Success rate75%" in page.text
    assert f"{tool_id} 4 75%" in page.text
    assert 'id="advice"' in admin.open("tools", tool_id).html
