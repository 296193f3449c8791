"""Rounds that the client never saw, kept for when it comes back or retries.

A result is kept as its call's id, so it is authorised and filtered again whenever it is told.
"""

from collections.abc import Iterator, Sequence

import msgspec

from executor.api.chat.dialect import Dialect, ToolCall, text_of
from policies.callers import Caller
from reach_core.jsontext import Document, Json, digest, dumps, reader
from reach_core.stores import redis_client, redis_key

# How long an exchange is kept: for the client's next request, with hidden rounds or with none.
CONVERSATION_SECONDS = 24 * 3600
TRACE_SECONDS = 600
# For a retry. After the answer too, since the client may have timed out just before it was ready.
RETRY_SECONDS = 3600
ANSWERED_RETRY_SECONDS = 60


class Step(msgspec.Struct):
    """A call of one of the gateway's tools."""

    call: ToolCall
    call_id: str = ""
    # How it ended, without the backend's words: what the model is told once its result is gone.
    bare: Document | None = None


class Round(msgspec.Struct):
    id: str
    items: list[Document]
    steps: list[Step]


class Kept(msgspec.Struct):
    """An exchange, as a later request needs it."""

    # Identical writes with one scope run once.
    scope: str
    trace_id: str
    rounds: list[Round] = []
    provider_id: str = ""


_read_kept = reader(Kept)


class Memory:
    """Only the agent and user that left something can find it."""

    def __init__(self, caller: Caller) -> None:
        self._party = (caller.agent_ref, caller.user)

    def keep(self, name: Json, kept: Kept, seconds: int = CONVERSATION_SECONDS) -> None:
        redis_client().set(self._key(name), dumps(kept), ex=seconds)

    def recall(self, names: Sequence[Json]) -> list[Kept | None]:
        found = redis_client().mget([*map(self._key, names)]) if names else []
        return [_read_kept(each) if each else None for each in found]

    def shorten(self, name: Json, seconds: int) -> None:
        redis_client().expire(self._key(name), seconds)

    def _key(self, name: Json) -> str:
        return redis_key(f"exchange:{digest(self._party, name)}")


def places(dialect: Dialect) -> Iterator[Json]:
    """A name for the place of each item in the client's conversation, and one for its end.

    Some models number their calls from 1 each time, so a call's id alone does not tell two
    conversations apart. Only the last prompt is used, since clients drop and edit earlier ones.
    """
    prompt, results = "", 0
    for item in dialect.history:
        yield prompt, results
        if item.get("role") == "user":
            prompt, results = digest(text_of(item.get("content"))), 0
        results += dialect.is_result(item)
    yield prompt, results
