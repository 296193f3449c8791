"""An agent that others call. It answers by chatting through the gateway, under its own rules."""

from email.message import Message
from typing import Any

import httpx

TOOLS = [{"type": "function", "function": {"name": "order_query"}}]


def answer(request: dict[str, Any], headers: Message) -> tuple[int, Any]:
    reply = httpx.post(
        f"{headers['Reach-Gateway']}/v1/chat/completions",
        headers={"Authorization": f"Bearer {headers['Reach-Delegation']}"},
        json={"model": "demo", "messages": request["messages"], "tools": TOOLS},
        timeout=60,
        trust_env=False,
    )
    return reply.status_code, reply.json()
