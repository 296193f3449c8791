"""Circuit breakers as ops see them. Calls move them in `lua/settle.lua`."""

from datetime import UTC, datetime
from typing import NamedTuple

from audit.changes import record_change
from executor import lua
from reach_core.stores import redis_client, redis_key


class Breaker(NamedTuple):
    backend: str
    # closed, open or half_open
    state: str
    failures: int
    # When an open breaker lets a call try. None for one that ops tripped.
    until: datetime | None


def breaker(backend: str) -> Breaker:
    state, failures, until = redis_client().hmget(_key(backend), "state", "failures", "until")
    ends = datetime.fromtimestamp(int(until) / 1000, UTC) if until and state == b"open" else None
    return Breaker(backend, state.decode() if state else "closed", int(failures or 0), ends)


def not_closed() -> list[Breaker]:
    return [
        breaker(name.decode()) for name in sorted(redis_client().smembers(redis_key("breakers")))
    ]


def trip(backend: str, author: str) -> None:
    """It stays open until it is reset."""
    _record(backend, "open", author)
    batch = redis_client().pipeline().delete(_key(backend)).hset(_key(backend), "state", "open")
    batch.sadd(redis_key("breakers"), backend).execute()


def reset(backend: str, author: str) -> None:
    _record(backend, "closed", author)
    redis_client().pipeline().delete(_key(backend)).srem(redis_key("breakers"), backend).execute()


def half_open() -> None:
    lua.run("half_open")


def _record(backend: str, state: str, author: str) -> None:
    record_change(author, "breakers", backend, {"state": breaker(backend).state}, {"state": state})


def _key(backend: str) -> str:
    return redis_key(f"breaker:{backend}")
