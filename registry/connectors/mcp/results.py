"""Turns the result of an MCP tool into data."""

import base64
from contextlib import suppress

from reach_core.jsontext import Document, Json, parse
from registry.connectors.base import Reply
from registry.connectors.errors import Rejected, Unreadable
from registry.connectors.mcp.settings import McpConnection

PROTOCOL_KEYS = ("type", "_meta", "annotations", "icons")


class ToolFailed(Rejected):
    """The server is well, but its tool failed: over the arguments, or half way."""

    may_have_run = True


def read_result(result: Document, settings: McpConnection) -> Reply:
    blocks, structured = result.get("content", []), result.get("structuredContent")
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    others = [block for block in blocks if block["type"] != "text"]
    if result.get("isError"):
        kind = Rejected if settings.errors_change_nothing else ToolFailed
        raise kind("The server's tool reported an error.", details=text or structured)
    if structured is not None:
        return Reply(structured)
    if not others:
        return Reply(_json_or_text(text), opaque=not settings.text_is_json)
    parts = [_part(block) for block in blocks]
    return Reply(parts[0] if len(parts) == 1 else {"parts": parts}, opaque=True)


def _json_or_text(text: str) -> Json:
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return parse(text)
    return text or None


def _part(block: Document) -> Json:
    block = block.get("resource", block)
    if (encoded := block.get("data", block.get("blob"))) is None:
        return {key: each for key, each in block.items() if key not in PROTOCOL_KEYS}
    try:
        content = base64.b64decode(encoded)
    except ValueError:
        raise Unreadable("The server's attachment is not valid base64.") from None
    return Reply.attachment(content, block.get("mimeType") or "application/octet-stream").data
