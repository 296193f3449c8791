"""How the views describe themselves at /api/schema/."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema

from executor.api.rest.shapes import EnvelopeReply
from executor.errors import KINDS
from reach_core.jsontext import Document
from reach_core.specs import Spec

F = TypeVar("F", bound=Callable[..., Any])

ANY_ROUTE = ["invalid_request", "unauthenticated", "permission_denied", "agent_suspended"]
ANY_ROUTE += ["not_found", "internal_error", "overloaded", "unavailable"]
# What a route that answers with a call's outcome may say.
ANY_ERROR = tuple(code for code in KINDS if code != "method_not_allowed")
# The schema of an event stream is that of each event.
_EVENT = {"type": "object", "properties": {name: {"type": "string"} for name in ("event", "data")}}
EVENTS: dict[Any, Any] = {(200, "text/event-stream"): _EVENT}
JSON_OR_EVENTS: dict[Any, Any] = {200: dict} | EVENTS

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", str, "header", description="Calls with the same key run once."
)
TRACEPARENT = OpenApiParameter(
    "traceparent", str, "header", description="W3C trace context: the trace that calls join."
)
RETRY_AFTER = OpenApiParameter(
    "Retry-After", int, "header", description="Seconds, if waiting helps.", response=[429, 503]
)

_undescribed: list[Callable[[], None]] = []


def operation(
    name: str,
    tag: str,
    replies: dict[Any, Any],
    *,
    request: Any = None,
    query: type[Spec] | None = None,
    parameters: Sequence[OpenApiParameter] = (),
    errors: Iterable[str] = (),
    failure: Any = EnvelopeReply,
) -> Callable[[F], F]:
    """`errors` are the codes that it can answer beyond those of any route, shaped as `failure`."""
    codes: dict[int, list[str]] = {}
    for code in dict.fromkeys((*ANY_ROUTE, *errors, *(["too_large"] if request else []))):
        codes.setdefault(KINDS[code].http_status, []).append(f"`{code}`")
    failures = {
        status: OpenApiResponse(failure, ", ".join(codes[status])) for status in sorted(codes)
    }

    def describe(view: F) -> None:
        extend_schema(
            operation_id=name,
            tags=[tag],
            request=request,
            responses=replies | failures,
            parameters=[*parameters_of(query), *parameters, RETRY_AFTER],
        )(view)

    def later(view: F) -> F:
        _undescribed.append(partial(describe, view))
        return view

    return later


def describe_views() -> None:
    """Describing loads drf-spectacular's generator, which a process that serves agents can skip."""
    import_module("executor.api.schemes")
    while _undescribed:
        _undescribed.pop()()


def parameters_of(query: type[Spec] | None) -> list[OpenApiParameter]:
    parameters = []
    for name, schema in (query.model_json_schema()["properties"] if query else {}).items():
        description = schema.pop("description", "")
        # A query has no null: an optional parameter is left out.
        given = schema["anyOf"][0] if "anyOf" in schema else schema
        parameters.append(OpenApiParameter(name, given, description=description))
    return parameters


def without_final_slashes(result: Document, **_: Any) -> Document:
    """Routes take an optional one, which would otherwise be written into every path."""
    return result | {"paths": {path.rstrip("/"): item for path, item in result["paths"].items()}}
