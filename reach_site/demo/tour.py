"""Loads the demo's configuration, and makes its calls as agents would."""

import secrets
import socket
from importlib.resources import files
from typing import Any

import httpx
from django.contrib.auth.models import Group, User

from audit.models import Record
from executor import snapshot
from executor.config.applying import apply
from executor.config.documents import edits_in, stored
from executor.config.plans import Author
from executor.config.sections import SECTIONS
from executor.durable import approvals
from policies.keys import issue_key
from policies.models import Agent
from reach_core.jsontext import Document
from reach_core.yamltext import read_document

DEMO = Author("the demo")
APPROVER = "demo_approver"
FIRST_TRACE = "demo-marketing"


def load() -> int:
    """Add what is missing, leave what ops have edited, and return the backends' port."""
    config = snapshot.refresh()
    port = _port(stored(config, SECTIONS["connectors"]).get("demo_orders"))
    text = files(__package__).joinpath("config.yaml").read_text().replace("DEMO_PORT", str(port))
    text = text.replace("DEMO_TOKEN", secrets.token_hex())
    edits = edits_in(read_document(text))
    for section, entries in edits.items():
        for name in stored(config, SECTIONS[section]):
            if f"127.0.0.1:{port}/" not in str(entries.get(name)):
                entries.pop(name, None)
    apply(edits, DEMO)
    return port


def _port(connector: Document | None) -> int:
    """The last start's, if it is free: a call cannot be approved once its tool has moved."""
    last = httpx.URL((connector or {}).get("base_url", "")).port
    try:
        listener = socket.create_server(("127.0.0.1", last or 0))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])


def visit(client: httpx.Client) -> str:
    """Returns a command for the user to try."""
    marketing = _key("marketing_assistant")
    if not Record.objects.filter(trace_id=FIRST_TRACE).exists():
        support = _key("support_bot")
        _ask_about_orders(_Agent(client, marketing, FIRST_TRACE))
        _run_away(_Agent(client, _key("nightly_report"), "demo-runaway"))
        _Agent(client, support, "demo-release").call("release", version="2.4")
        _Agent(client, support, "demo-paused").call(
            "onboarding", wait=0, name="Second Starter", ticket="OPS-99"
        )
        _handle_a_complaint(_Agent(client, support).acting_for("demo_user"))
        _work_a_shift(_Agent(client, support, "demo-support"))
    url = client.base_url.join("/api/v1/tools/order_query/call")
    arguments = '{"arguments": {"order_no": "A1001"}}'
    return f"\nTry a call:\n  curl {url} -H 'Authorization: Bearer {marketing}' -d '{arguments}'\n"


def _key(agent: str) -> str:
    return issue_key(Agent.objects.get(name=agent), DEMO.name)


class _Agent:
    def __init__(self, client: httpx.Client, token: str, trace_id: str | None = None) -> None:
        self.client, self.token, self.trace_id = client, token, trace_id

    def acting_for(self, user: str) -> "_Agent":
        return _Agent(self.client, self.post("/api/v1/sessions", user=user).get("token", ""))

    def call(self, tool_id: str, wait: int = 5, **arguments: object) -> Any:
        path = f"/api/v1/tools/{tool_id}/call"
        return self.post(path, arguments=arguments, trace_id=self.trace_id, wait=wait)

    def chat(self, question: str, *tools: str) -> None:
        self.post(
            "/v1/chat/completions",
            model="demo",
            messages=[{"role": "user", "content": question}],
            tools=[{"type": "function", "function": {"name": name}} for name in tools],
            reach={"trace_id": self.trace_id},
        )

    def post(self, path: str, **body: object) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.client.post(path, json=body, headers=headers).json()


def _ask_about_orders(agent: _Agent) -> None:
    agent.call("order_query", order_no="A9999")
    agent.call("order_search", customer="C2")
    calls = [
        {"tool_id": "order_query", "arguments": {"order_no": f"A10{n:02}"}} for n in (1, 7, 13)
    ]
    agent.post("/api/v1/calls", calls=calls, trace_id=agent.trace_id)
    agent.call("customer_get", id="C2")
    agent.call("order_refund", order_no="A1001", amount=10)


def _handle_a_complaint(agent: _Agent) -> None:
    agent.call("customer_get", id="C4")
    agent.call("order_search", customer="C4", status="paid")
    agent.call("order_create", customer="C4", sku="SKU-3", qty=500)
    agent.call("order_create", customer="C4", sku="SKU-3", qty=5)
    agent.call("order_refund", order_no="A1009", amount=20)
    agent.call("order_refund", order_no="A1003", amount=196)


def _run_away(agent: _Agent) -> None:
    for _ in range(4):
        agent.call("order_query", order_no="A0000")


def _work_a_shift(agent: _Agent) -> None:
    """One trace with model rounds, a nested agent, an approval, a workflow and retries."""
    agent.chat("Customer C2 asks where A1007 and A1013 are.", "customer_get", "ask_analyst")
    refund = agent.call("order_refund", order_no="A1007", amount=150)
    agent.call("order_create", customer="C9", sku="SKU-3")
    agent.call("onboarding", name="New Starter", ticket="OPS-100")
    if refund.get("status") == "awaiting_approval":
        approvals.approve(refund["call_id"], _approver(), "The parcel was lost.")


def _approver() -> User:
    """A member of staff without a password, so nobody can log in as it."""
    user = User.objects.filter(username=APPROVER).first()
    user = user or User.objects.create_user(APPROVER, is_staff=True)
    user.groups.add(*Group.objects.filter(name="Approver"))
    return user
