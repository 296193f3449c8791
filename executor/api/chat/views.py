from collections import deque
from collections.abc import Callable
from functools import partial

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from rest_framework.request import Request

from executor.api.base import AgentAuthentication, AgentView, Headers, as_error, json_response
from executor.api.bodies import object_in
from executor.api.capacity import room_to_wait
from executor.api.chat import permission
from executor.api.chat.completions import Completions
from executor.api.chat.dialect import Dialect
from executor.api.chat.exchange import RETRY_COUNT_HEADER, Exchange
from executor.api.chat.failures import Failure
from executor.api.chat.responses import Responses
from executor.api.description import (
    ANY_ERROR,
    IDEMPOTENCY_KEY,
    JSON_OR_EVENTS,
    TRACEPARENT,
    operation,
)
from executor.api.relay import Relay
from executor.errors import Error, Refusal
from policies.callers import Caller
from reach_core.jsontext import Document
from registry.backends import LanguageModel

MOST_LEVELS = 128

conversation = partial(
    operation,
    tag="protocols",
    replies=JSON_OR_EVENTS,
    request=dict,
    parameters=(IDEMPOTENCY_KEY, TRACEPARENT),
    errors=ANY_ERROR,
    failure=dict,
)


class OpenAiView(AgentView):
    exchange: Exchange | None = None

    def answer_error(self, fault: Error) -> HttpResponse:
        return self.failure(fault).response(RETRY_COUNT_HEADER in Headers(self.request))

    def failure(self, fault: Error) -> Failure:
        return Failure(fault, self.exchange.runner.writes if self.exchange else [])

    def authenticate_again(self) -> Caller:
        return AgentAuthentication().authenticate(self.request)[1]

    def converse(self, speaking: Callable[[Document], Dialect]) -> HttpResponseBase:
        body = object_in(self.request, MOST_LEVELS)
        dialect = speaking(body)
        self.exchange = Exchange(self.authenticate_again, dialect, body, Headers(self.request))
        if dialect.streams:
            return Relay(
                self.exchange.run(),
                lambda fault: dialect.failure(self.failure(as_error(fault)).document()),
            ).respond(self.caller)
        with room_to_wait(self.caller):
            deque(self.exchange.run(), maxlen=0)
        return json_response(dialect.reply)


class CompletionsView(OpenAiView):
    @conversation("create_chat_completion")
    def post(self, request: Request) -> HttpResponseBase:
        """OpenAI's Chat Completions, with the gateway running its own tools for the model."""
        return self.converse(Completions)


class ResponsesView(OpenAiView):
    @conversation("create_response")
    def post(self, request: Request) -> HttpResponseBase:
        """OpenAI's Responses, with the gateway running its own tools for the model."""
        return self.converse(Responses)


class ModelsView(OpenAiView):
    @operation("list_models", "protocols", {200: dict}, failure=dict)
    def get(self, request: Request) -> HttpResponse:
        """The models that you may use, in OpenAI's form."""
        models = [*map(_described, permission.usable_models(self.caller))]
        return json_response({"object": "list", "data": models})


class ModelView(OpenAiView):
    @operation("get_model", "protocols", {200: dict}, failure=dict)
    def get(self, request: Request, name: str) -> HttpResponse:
        """A model that you may use, in OpenAI's form."""
        return json_response(_described(permission.find_model(self.caller, name)))


class NoSuchRouteView(OpenAiView):
    schema = None

    def get(self, request: Request) -> HttpResponse:
        hint = "The gateway serves /v1/chat/completions, /v1/responses and /v1/models."
        raise Refusal("not_found", "There is nothing at this address.", hint=hint)

    post = delete = get


def _described(model: LanguageModel) -> Document:
    created = int(model.row.updated_at.timestamp())
    return {"id": model.name, "object": "model", "created": created, "owned_by": "agent-reach"}
