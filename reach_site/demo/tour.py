"""Loads the demo's configuration, and makes its calls as agents would."""

import socket
from importlib.resources import files
from typing import Any

import httpx

from audit.models import Record
from executor import snapshot
from executor.config.applying import apply
from executor.config.documents import edits_in, stored
from executor.config.plans import Author
from executor.config.sections import SECTIONS
from policies.keys import issue_key
from policies.models import Agent
from reach_core.yamltext import read_document

DEMO = Author("the demo")
FIRST_TRACE = "demo-marketing"


def load() -> int:
    """Add what is missing, leave what ops have edited, and return the backends' port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port: int = free.getsockname()[1]
    text = files(__package__).joinpath("config.yaml").read_text().replace("DEMO_PORT", str(port))
    edits, config = edits_in(read_document(text)), snapshot.refresh()
    for section, entries in edits.items():
        holds_the_port = section in ("connectors", "models")
        for name in () if holds_the_port else stored(config, SECTIONS[section]):
            entries.pop(name, None)
    apply(edits, DEMO)
    return port


def visit(client: httpx.Client) -> str:
    """Returns a command for the user to try."""
    marketing, support = (
        issue_key(Agent.objects.get(name=name), DEMO.name)
        for name in ("marketing_assistant", "support_bot")
    )
    if not Record.objects.filter(trace_id=FIRST_TRACE).exists():
        _ask_about_orders(_Agent(client, marketing, FIRST_TRACE))
        _handle_a_complaint(_Agent(client, support).acting_for("demo_user"))
        _Agent(client, support, "demo-onboarding").call(
            "onboarding", name="New Starter", ticket="OPS-100"
        )
        _Agent(client, support, "demo-release").call("release", version="2.4")
    url = client.base_url.join("/api/v1/tools/order_query/call")
    arguments = '{"arguments": {"order_no": "A1001"}}'
    return f"\nTry a call:\n  curl {url} -H 'Authorization: Bearer {marketing}' -d '{arguments}'\n"


class _Agent:
    def __init__(self, client: httpx.Client, token: str, trace_id: str | None = None) -> None:
        self.client, self.token, self.trace_id = client, token, trace_id

    def acting_for(self, user: str) -> "_Agent":
        return _Agent(self.client, self.post("sessions", user=user).get("token", ""))

    def call(self, tool_id: str, **arguments: object) -> None:
        self.post(f"tools/{tool_id}/call", arguments=arguments, trace_id=self.trace_id, wait=5)

    def post(self, path: str, **body: object) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.client.post(f"/api/v1/{path}", json=body, headers=headers).json()


def _ask_about_orders(agent: _Agent) -> None:
    agent.call("order_query", order_no="A9999")
    agent.call("order_search", customer="C2")
    calls = [
        {"tool_id": "order_query", "arguments": {"order_no": f"A10{n:02}"}} for n in (1, 7, 13)
    ]
    agent.post("calls", calls=calls, trace_id=agent.trace_id)
    agent.call("customer_get", id="C2")
    agent.call("order_refund", order_no="A1001", amount=10)


def _handle_a_complaint(agent: _Agent) -> None:
    agent.call("customer_get", id="C4")
    agent.call("order_search", customer="C4", status="paid")
    agent.call("order_create", customer="C4", sku="SKU-3", qty=500)
    agent.call("order_create", customer="C4", sku="SKU-3", qty=5)
    agent.call("order_refund", order_no="A1009", amount=20)
    agent.call("order_refund", order_no="A1003", amount=196)
