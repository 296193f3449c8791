"""Stands in for a language model, by fixed rules, so that the demo needs no provider's key."""

import json
import re
from typing import Any

Message = dict[str, Any]

LOOK_UPS = {"order_query": ("order_no", r"\bA\d{4}\b"), "customer_get": ("id", r"\bC\d+\b")}
HELP = "I am the demo's stand-in for a model. Offer me order_query, and ask about order A1001."


def complete(request: dict[str, Any]) -> tuple[int, Any]:
    message = _reply(request["messages"], request.get("tools", []))
    reason = "tool_calls" if "tool_calls" in message else "stop"
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}


def _reply(messages: list[Message], tools: list[Message]) -> Message:
    """Looks up the orders and customers named, asks the analyst, then repeats the summaries."""
    asked = max((n for n, message in enumerate(messages) if message["role"] == "user"), default=0)
    if results := [message for message in messages[asked:] if message["role"] == "tool"]:
        summaries = (json.loads(result["content"])["summary"].rstrip(".") for result in results)
        return {"role": "assistant", "content": ". ".join(summaries) + "."}
    offered = {tool.get("function", {}).get("name") for tool in tools}
    functions = [
        {"name": name, "arguments": json.dumps({argument: value})}
        for name, (argument, pattern) in LOOK_UPS.items()
        if name in offered
        for value in re.findall(pattern, str(messages[asked]["content"]))
    ]
    if "ask_analyst" in offered:
        question = json.dumps({"message": str(messages[asked]["content"])})
        functions.append({"name": "ask_analyst", "arguments": question})
    if not functions:
        return {"role": "assistant", "content": HELP}
    calls = [{"type": "function", "function": function} for function in functions]
    return {"role": "assistant", "content": None, "tool_calls": calls}
