"""Access tokens, shared by all processes: some servers end a token when they issue the next."""

import hmac
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from cryptography.fernet import InvalidToken
from redis import RedisError

from reach_core import keys
from reach_core.jsontext import Json, dumps, loads
from reach_core.stores import redis_client, redis_key
from registry.connectors.errors import Unreachable

SEALED_FOR = "access tokens"
FETCH_SECONDS = 10.0
LOOK_AGAIN_SECONDS = 0.02


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    # Epoch seconds, somewhat before it really expires.
    renew_at: float

    @property
    def is_fresh(self) -> bool:
        return time.time() < self.renew_at


class SharedToken:
    def __init__(self, identity: Json) -> None:
        name = hmac.new(keys.current(SEALED_FOR)[1], dumps(identity), "sha256").hexdigest()
        self._key = redis_key(f"token:{name}")

    def get(self, fetch: Callable[[float], Token], refused: str, deadline: float) -> Token:
        """A fresh token other than the refused one. Only one process at a time fetches it."""
        with suppress(RedisError):
            turn = redis_client().lock(f"{self._key}:fetching", timeout=FETCH_SECONDS + 1)
            while not turn.acquire(blocking=False):
                if token := self._stored(refused):
                    return token
                if time.time() >= deadline:
                    raise Unreachable("The token server did not give a token in time.")
                time.sleep(LOOK_AGAIN_SECONDS)
            try:
                return self._stored(refused) or self._store(fetch(_soon(deadline)))
            finally:
                with suppress(RedisError):
                    turn.release()
        return fetch(_soon(deadline))

    def _stored(self, refused: str) -> Token | None:
        with suppress(InvalidToken):
            if sealed := redis_client().get(self._key):
                token = Token(*loads(keys.unseal(SEALED_FOR, sealed.decode())))
                return token if token.is_fresh and token.value != refused else None
        return None

    def _store(self, token: Token) -> Token:
        sealed = keys.seal(SEALED_FOR, dumps([token.value, token.renew_at]))
        with suppress(RedisError):
            redis_client().set(self._key, sealed, ex=max(int(token.renew_at - time.time()), 0) + 1)
        return token


def _soon(deadline: float) -> float:
    return min(deadline, time.time() + FETCH_SECONDS)
