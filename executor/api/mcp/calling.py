"""tools/call: into the pipeline, and its envelope back as MCP content."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import mcp_types as wire
from mcp_types import jsonrpc

from executor import cancelling, pipeline, results, snapshot
from executor.api.base import read
from executor.api.mcp.messages import Fault, Message, require_header, typed
from executor.api.rest.shapes import CallRequest
from executor.calls import Ask
from executor.envelopes import Envelope, visible
from executor.errors import Refusal
from executor.toolbox import builtins
from executor.toolbox.telling import attachments_in, told, without_bytes
from policies.callers import Caller
from reach_core.jsontext import Document, Json, as_text, dumps
from reach_core.specs import Path
from reach_core.stores import STORE_DOWN
from registry.schemas.walking import at
from registry.tools import Tool

OPTIONS_IN_META = frozenset({"idempotency_key", "wait", "fields", "max_tokens", "trace_id"})
NO_OPTIONS = CallRequest()
MOST_ATTACHMENT_BYTES = 4 * 2**20

_mirrored: WeakKeyDictionary[Tool, list[tuple[Path, str]]] = WeakKeyDictionary()


class ToolCall:
    def __init__(self, caller: Caller, message: Message, headers: Mapping[str, str]) -> None:
        params, meta = typed(wire.CallToolRequestParams, message.params), message.meta
        stated = {name: meta[name] for name in OPTIONS_IN_META.intersection(meta)}
        options = read(CallRequest, stated) if stated else NO_OPTIONS
        if isinstance(meta.get("traceparent"), str):
            inner: Any = headers
            headers = ChainMap({"traceparent": meta["traceparent"]}, inner)
        self.caller, self.wait = caller, options.wait
        self.ask = options.ask(
            params.name, source="mcp", headers=headers, trace_id=options.trace_id
        )
        self.ask.arguments = params.arguments
        if message.is_modern:
            _check_mirrored_arguments(caller, self.ask)

    def result(self) -> Document:
        ask = self.ask
        if ask.tool_id in builtins.NAMED:
            done = builtins.run(ask.tool_id, ask.arguments, self.caller, self.wait)
            if isinstance(done, Envelope):
                return self._content(done)
            ask.tool_id, ask.arguments = done.tool_id, done.arguments
            return self._content(pipeline.call(self.caller, ask, self.wait))
        envelope = pipeline.call(self.caller, ask, self.wait)
        if envelope.error and envelope.error.code == "unknown_tool":
            raise Fault(jsonrpc.INVALID_PARAMS, envelope.error.message)
        return self._content(envelope)

    def refused(self, refusal: Refusal) -> Document:
        return self._content(pipeline.refuse(self.caller, self.ask, refusal))

    def cancel(self) -> None:
        with suppress(Refusal, *STORE_DOWN):
            cancelling.cancel(self.caller, self.ask.call_id)

    def _content(self, envelope: Envelope) -> Document:
        content: list[Document] = [{"type": "text", "text": dumps(told(envelope)).decode()}]
        document = envelope.document()
        if attachments_in(envelope.data) and (media := self._media(envelope.call_id or "")):
            content += media
            document["data"] = without_bytes(envelope.data)
        return {"content": content, "structuredContent": document, "isError": bool(envelope.error)}

    def _media(self, call_id: str) -> list[Document]:
        """The envelope may have lost the bytes to the token budget, which images do not use up."""
        try:
            standing = results.own_call(self.caller, call_id)
        except (Refusal, *STORE_DOWN):
            return []
        outcome = standing.outcome and visible(standing.call, standing.outcome)[1]
        attachments = attachments_in(outcome.data) if outcome and outcome.opaque else []
        if sum(each["size"] for each in attachments) > MOST_ATTACHMENT_BYTES:
            return []
        return [
            _block(each["content_type"], each["base64"], f"reach://calls/{call_id}/{position}")
            for position, each in enumerate(attachments)
            if "base64" in each
        ]


def _block(media_type: str, encoded: str, uri: str) -> Document:
    if (kind := media_type.partition("/")[0]) in ("image", "audio"):
        return {"type": kind, "data": encoded, "mimeType": media_type}
    return {"type": "resource", "resource": {"uri": uri, "mimeType": media_type, "blob": encoded}}


def _check_mirrored_arguments(caller: Caller, ask: Ask) -> None:
    config = snapshot.current()
    tool = config.tools.get(ask.tool_id)
    if tool is None:
        return
    if (mirrored := _mirrored.get(tool)) is None:
        mirrored = _mirrored[tool] = list(_marked_for_headers(tool.input_schema, ()))
    if mirrored and config.rulebook.knows(config.directory.subject(caller), tool):
        for path, name in mirrored:
            value = at(ask.arguments, path)
            expected = None if value is None else as_text(value)
            require_header(ask.headers, f"Mcp-Param-{name}", expected)


def _marked_for_headers(schema: Json, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(schema, dict):
        if path and isinstance(name := schema.get("x-mcp-header"), str):
            yield path, name
        for key, inner in schema.get("properties", {}).items():
            yield from _marked_for_headers(inner, (*path, key))
