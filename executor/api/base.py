"""What the agents' views share: the key, exact JSON, and an envelope for every failure."""

import logging
import time
from collections.abc import Mapping
from typing import Any, TypeVar

from django.http import Http404, HttpRequest, HttpResponse
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from audit import journal
from audit.entries import Entry
from executor import snapshot
from executor.envelopes import Envelope, failed
from executor.errors import Error, Refusal, error, unavailable
from policies.callers import Caller
from policies.directory import NotAuthenticated
from reach_core.clients import client_address
from reach_core.jsontext import Json, dumps, parse
from reach_core.specs import Invalid, Spec
from reach_core.stores import STORE_DOWN
from reach_core.words import shorten

logger = logging.getLogger(__name__)

S = TypeVar("S", bound=Spec)

MOST_BODY_BYTES = 4 * 2**20
# Anyone can send a wrong key, so those records must not be able to fill the journal.
STRANGERS_RECORDED_EACH_MINUTE = 120


class ExactJsonParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Json:
        body = stream.read(MOST_BODY_BYTES + 1)
        if len(body) > MOST_BODY_BYTES:
            raise Refusal("too_large", f"The request is over {MOST_BODY_BYTES // 2**20} MB.")
        try:
            return parse(body)
        except ValueError as fault:
            raise Refusal("invalid_request", f"The request is not valid JSON: {fault}.") from None


class ExactJsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Json, *args: Any, **kwargs: Any) -> bytes:
        return b"" if data is None else dumps(data)


class AlwaysJson(BaseContentNegotiation):
    """curl calls its JSON a form unless it is told otherwise."""

    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class AgentAuthentication(BaseAuthentication):
    _minute = _recorded = 0

    def authenticate(self, request: Request) -> tuple[None, Caller]:
        scheme, _, token = request._request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        try:
            if scheme.lower() != "bearer":
                raise NotAuthenticated("The request has no Authorization: Bearer header.")
            return None, snapshot.current().directory.authenticate(token.strip())
        except NotAuthenticated as reason:
            self.record_stranger(request, str(reason))
            raise Refusal("unauthenticated", str(reason)) from None

    @classmethod
    def record_stranger(cls, request: HttpRequest, reason: str) -> None:
        minute = int(time.time() // 60)
        cls._recorded, cls._minute = cls._recorded + 1 if minute == cls._minute else 1, minute
        if cls._recorded <= STRANGERS_RECORDED_EACH_MINUTE:
            origin = {
                "path": shorten(request.path, 200),
                "address": client_address(request.META),
            }
            entry = Entry(kind="login", status="denied", error_code="unauthenticated")
            entry.details = {**origin, "error": {"message": reason}}
            journal.append(entry)


class AgentView(APIView):
    authentication_classes: Any = (AgentAuthentication,)
    permission_classes = ()
    parser_classes = (ExactJsonParser,)
    renderer_classes = (ExactJsonRenderer,)
    content_negotiation_class = AlwaysJson

    @property
    def caller(self) -> Caller:
        caller: Any = self.request.auth
        return caller  # type: ignore[no-any-return]

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        response = super().dispatch(request, *args, **kwargs)
        # It refers back to the view and the request, which would wait for the cycle collector.
        self.request.parser_context = {}
        return response

    def handle_exception(self, exc: Exception) -> Any:
        fault = as_error(exc)
        response = self.answer_error(fault)
        if fault.code == "unauthenticated":
            response["WWW-Authenticate"] = "Bearer"
        return response

    def answer_error(self, fault: Error) -> HttpResponse:
        """A protocol with its own form for errors overrides this."""
        return answer(failed(fault))


def as_error(exception: Exception) -> Error:
    if isinstance(exception, Refusal):
        return exception.error
    if isinstance(exception, MethodNotAllowed):
        return error("method_not_allowed", str(exception.detail))
    if isinstance(exception, Http404):
        return error("not_found", "There is nothing at this address.")
    if isinstance(exception, STORE_DOWN):
        return unavailable().error
    logger.error("A request failed.", exc_info=exception)
    return error("internal_error", "The gateway failed.")


def read(shape: type[S], given: Json) -> S:
    """A request's body or query, typed."""
    try:
        return shape.read(given.dict() if hasattr(given, "getlist") else given)
    except Invalid as invalid:
        faults = [
            str(each) if each.path else "The body must be an object." for each in invalid.problems
        ]
        raise Refusal("invalid_request", shorten(" ".join(faults), 2000)) from None


def json_response(
    data: Json, status: int = 200, headers: Mapping[str, str] | None = None
) -> HttpResponse:
    return HttpResponse(dumps(data), "application/json", status, headers=headers)


def answer(envelope: Envelope) -> HttpResponse:
    return json_response(envelope.document(), envelope.http_status, envelope.http_headers)


class Headers(Mapping[str, str]):
    """A request's headers in any letter case, without the cost of copying them all."""

    def __init__(self, request: Request) -> None:
        self._environ = request._request.META

    def __getitem__(self, name: str) -> str:
        return str(self._environ["HTTP_" + name.upper().replace("-", "_")])

    def __iter__(self) -> Any:
        return (name[5:].lower().replace("_", "-") for name in self._environ if name[:5] == "HTTP_")

    def __len__(self) -> int:
        return sum(1 for _ in self)
