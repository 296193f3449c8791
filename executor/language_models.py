"""Requests to a configured model. Its secret is scrubbed from whatever comes back."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import lru_cache

from executor import model_rounds, snapshot
from executor.calls import Call
from executor.errors import Refusal
from executor.scrubbing import scrub
from reach_core.jsontext import Document, Json, as_text, dumps, loads, parse
from reach_core.keys import new_id
from reach_core.specs import MissingSecret
from reach_core.words import shorten
from registry.auth import Strategy, strategy_for
from registry.backends import LanguageModel
from registry.connectors import errors
from registry.outbound import HttpClient, Response
from registry.specs import LanguageModelSpec

CHAT_PATH = "chat/completions"
# A stream wraps each token in a few hundred bytes.
MOST_REPLY_BYTES = 64 * 2**20
MOST_REASON_CHARACTERS = 1000
# Stands for the line that ends a Chat Completions stream.
DONE: Document = {}


def request(
    model: LanguageModel,
    path: str,
    body: Document,
    *,
    seconds: float | None = None,
    headers: dict[str, str] | None = None,
) -> Generator[Document, None, None]:
    """The model's reply, or each event of it if it streams. Raises a `Refusal` if it fails."""
    spec = model.spec
    address, mark, query = spec.base_url.partition("?")
    with (
        _connected(model) as (client, auth),
        client.request(
            "POST",
            f"{address.rstrip('/')}/{path}{mark}{query}",
            deadline=time.time() + min(seconds or spec.timeout_seconds, spec.timeout_seconds),
            headers={"content-type": "application/json", **(headers or {})},
            body=dumps(body | {"model": spec.model or model.name}),
        ) as response,
    ):
        response.raise_for_status()
        for text in _texts(response):
            yield DONE if text == "[DONE]" else scrub(_document(text), auth.secrets())


def secrets_of(model: LanguageModel) -> tuple[str, ...]:
    with _connected(model) as (_, auth):
        return auth.secrets()


def answer(
    name: str, messages: list[Document], *, about: Call, seconds: float, **more: Json
) -> str:
    """The text of one completion that the gateway itself needs, recorded under the call `about`."""
    model = snapshot.current().models.get(name)
    if model is None:
        raise Refusal("backend_failed", f"There is no model {name!r}.")
    call = Call(
        id=new_id(),
        caller=about.caller,
        tool_id=model.names[0],
        source="gateway",
        received_at=time.time(),
        trace_id=about.trace_id,
        parent_id=about.id,
    )
    with model_rounds.recorded(call) as details:
        replies = list(request(model, CHAT_PATH, {"messages": messages, **more}, seconds=seconds))
        match replies:
            case [{"choices": [{"message": {"content": str(text)}}, *_]} as reply]:
                details["usage"] = reply.get("usage")
                return text
        raise Refusal("backend_failed", f"The model {name} answered with no text.")


@contextmanager
def _connected(model: LanguageModel) -> Iterator[tuple[HttpClient, Strategy]]:
    try:
        client, auth = _client(dumps(model.spec.document()))
    except (MissingSecret, errors.ConnectorError) as fault:
        message = f"The credential of the model {model.name} cannot be used: {fault}."
        raise Refusal("backend_failed", message) from None
    try:
        yield client, auth
    except errors.ConnectorError as failure:
        raise _refusal(model, failure, scrub(failure.details, auth.secrets())) from None


@lru_cache(maxsize=64)
def _client(settings: bytes) -> tuple[HttpClient, Strategy]:
    """By its settings, so that connections and tokens outlive a change to something else."""
    spec = LanguageModelSpec.read(loads(settings))
    auth = strategy_for(spec.auth, spec.tls)
    return HttpClient(auth, spec.tls, MOST_REPLY_BYTES), auth


def _texts(response: Response) -> Iterator[str | bytes]:
    if response.media_type != "text/event-stream":
        yield response.read()
        return
    yield from (data.strip() for _, data in response.events())


def _document(text: str | bytes) -> Document:
    try:
        document = parse(text)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise errors.Unreadable("The backend's reply is not a JSON object.")
    if document.get("error") or document.get("type") == "error":
        raise errors.Failed("The backend reported an error.", details=document)
    return document


def _refusal(model: LanguageModel, failure: errors.ConnectorError, said: Json) -> Refusal:
    message = failure.message.replace("The backend", f"The model {model.name}", 1)
    if isinstance(said, dict):
        said = said.get("error") or said
    details = {"status": failure.status}
    if isinstance(said, dict):
        details |= {key: said.get(key) for key in ("code", "param")}
        said = said.get("message") or said
    # These are about the gateway's own key, part of which providers tend to quote.
    is_about_our_key = failure.status in (401, 403)
    if said and not is_about_our_key:
        message += f" It said: {shorten(as_text(said), MOST_REASON_CHARACTERS)}"
    code = "backend_failed"
    if isinstance(failure, errors.Throttled):
        code = "rate_limited"
    elif isinstance(failure, errors.Rejected) and not is_about_our_key:
        code = "backend_rejected"
    elif isinstance(failure, errors.TimedOut):
        code = "timeout"
    return Refusal(code, message, details=details, retry_after=failure.retry_after)
