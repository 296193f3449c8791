"""Reads a JSON-RPC message, and holds it to the rules of its revision."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import mcp_types as wire
from django.http import HttpResponse
from mcp_types import jsonrpc
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from executor.api.base import json_response
from executor.envelopes import failed
from executor.errors import Error
from reach_core.jsontext import Document, Json
from reach_core.words import place, shorten

M = TypeVar("M", bound=BaseModel)

# From the range that the specification leaves to servers.
REFUSED_BY_THE_GATEWAY = -32010
CODES = {"invalid_request": jsonrpc.INVALID_PARAMS, "internal_error": jsonrpc.INTERNAL_ERROR}
ENCODED_HEADER = re.compile(r"=\?base64\?(.*)\?=")
REQUIRED_META = (wire.PROTOCOL_VERSION_META_KEY, wire.CLIENT_CAPABILITIES_META_KEY)


class Fault(Exception):
    """Answered as a JSON-RPC error."""

    def __init__(self, code: int, message: str, status: int = 200, data: Json = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers: dict[str, str] = {}
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})

    def document(self, request_id: Json) -> Document:
        return {"jsonrpc": "2.0", "id": request_id, "error": self.error}

    def response(self, request_id: Json) -> HttpResponse:
        return json_response(self.document(request_id), self.status, self.headers)


@dataclass(slots=True)
class Message:
    id: int | str
    method: str
    params: Document
    meta: Document
    # From 2026-07-28 on there is no handshake, and each request names its revision.
    is_modern: bool


def fault_from(error: Error) -> Fault:
    code = CODES.get(error.code, REFUSED_BY_THE_GATEWAY)
    data = {"code": error.code, "hint": error.hint}
    fault = Fault(code, error.message, error.kind.http_status, data)
    fault.headers = failed(error).http_headers
    return fault


def id_of(body: Json) -> int | str | None:
    request_id = body.get("id") if isinstance(body, dict) else None
    return request_id if type(request_id) in (int, str) else None


def read_message(body: Json, headers: Mapping[str, str]) -> Message | None:
    """None for a notification or a response, which get no answer."""
    if not isinstance(body, dict) or body.get("jsonrpc") != "2.0":
        raise Fault(jsonrpc.INVALID_REQUEST, "This is not a JSON-RPC 2.0 message.", 400)
    version = headers.get("mcp-protocol-version")
    if body.keys() & {"result", "error"} or ("method" in body and "id" not in body):
        if version and version not in HANDSHAKE_PROTOCOL_VERSIONS:
            _require_supported(version)
        return None
    request = typed(jsonrpc.JSONRPCRequest, body, jsonrpc.INVALID_REQUEST, 400)
    params = request.params or {}
    meta = params.get("_meta")
    meta = meta if isinstance(meta, dict) else {}
    is_modern = wire.PROTOCOL_VERSION_META_KEY in meta or (
        version not in (None, *HANDSHAKE_PROTOCOL_VERSIONS)
    )
    message = Message(request.id, request.method, params, meta, is_modern)
    if is_modern:
        _check_modern(message, version, headers)
    return message


def typed(shape: type[M], given: Json, code: int = jsonrpc.INVALID_PARAMS, status: int = 200) -> M:
    try:
        return shape.model_validate(given)
    except ValidationError as invalid:
        faults = (f"{place(each['loc'])}: {each['msg']}." for each in invalid.errors())
        raise Fault(code, shorten(" ".join(faults), 1000), status) from None


def require_header(headers: Mapping[str, str], name: str, expected: str | None) -> None:
    """A proxy may route by the header, so it must say what the body says."""
    value = headers.get(name)
    if value and (encoded := ENCODED_HEADER.fullmatch(value)):
        try:
            value = base64.b64decode(encoded[1], validate=True).decode()
        except ValueError:
            message = f"The {name} header is not valid Base64."
            raise Fault(jsonrpc.HEADER_MISMATCH, message, 400) from None
    if value != expected:
        message = f"The {name} header is missing, or does not match the body."
        raise Fault(jsonrpc.HEADER_MISMATCH, message, 400)


def _check_modern(message: Message, version: str | None, headers: Mapping[str, str]) -> None:
    if version and wire.PROTOCOL_VERSION_META_KEY not in message.meta:
        _require_supported(version)
    if missing := [key for key in REQUIRED_META if message.meta.get(key) is None]:
        raise Fault(jsonrpc.INVALID_PARAMS, f"params._meta lacks {' and '.join(missing)}.", 400)
    require_header(headers, "MCP-Protocol-Version", message.meta[wire.PROTOCOL_VERSION_META_KEY])
    require_header(headers, "Mcp-Method", message.method)
    if message.method == "tools/call" and "name" in message.params:
        require_header(headers, "Mcp-Name", message.params["name"])
    _require_supported(version)


def _require_supported(version: str | None) -> None:
    if version not in MODERN_PROTOCOL_VERSIONS:
        data = {"supported": MODERN_PROTOCOL_VERSIONS, "requested": version}
        message = "This protocol version is not supported."
        raise Fault(jsonrpc.UNSUPPORTED_PROTOCOL_VERSION, message, 400, data)
