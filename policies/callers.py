"""Who is calling, and the tokens that say so for a session or a delegated agent."""

from functools import lru_cache

import msgspec
from cryptography.fernet import InvalidToken

from reach_core.jsontext import Document, dumps, reader
from reach_core.keys import seal, unseal

TOKEN_PREFIX = "reach_session_"
SEALED_FOR = "session tokens"


class Session(msgspec.Struct, frozen=True, omit_defaults=True):
    # Also the id of the trace that its calls form.
    id: str
    context: Document = {}
    token_budget: int | None = None


class Caller(msgspec.Struct, frozen=True, omit_defaults=True):
    agent: str
    # The agent's primary key: a new agent of the same name inherits nothing.
    agent_ref: int
    user: str | None = None
    session: Session | None = None
    # The key that its token dies with, and when that token expires.
    key_ref: int | None = None
    expires_at: float | None = None
    # For an agent that was called as a tool: that call, its trace, and the agents above it.
    parent_id: str = ""
    trace_id: str = ""
    called_by: tuple[str, ...] = ()
    # The calls by which each of those agents handed the work on.
    calls_above: tuple[str, ...] = ()

    @property
    def has_bare_key(self) -> bool:
        return self.expires_at is None

    def is_same_party(self, other: "Caller") -> bool:
        return (self.agent_ref, self.user) == (other.agent_ref, other.user)


_read_caller = reader(Caller)


def token_for(caller: Caller) -> str:
    """Self-contained, so that checking it needs no store."""
    return TOKEN_PREFIX + seal(SEALED_FOR, dumps(caller))


@lru_cache(maxsize=4096)
def caller_in(token: str) -> Caller | None:
    try:
        return _read_caller(unseal(SEALED_FOR, token.removeprefix(TOKEN_PREFIX)))
    except InvalidToken:
        return None
