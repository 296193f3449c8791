"""Verification that is asked for in the console. A long log takes minutes, so beat does it."""

import time

import msgspec

from audit.integrity.checkpoints import Checkpoint
from audit.integrity.verifying import Report, verify
from reach_core.jsontext import dumps, reader
from reach_core.stores import redis_client, redis_key

ASKED, LATEST = "audit:verification:asked", "audit:verification"


class Verification(msgspec.Struct):
    author: str
    asked_at: float
    checkpoint: str
    # None until it is done.
    report: Report | None = None


_read = reader(Verification)


def ask(author: str, checkpoint: Checkpoint | None) -> None:
    asked = dumps(Verification(author, time.time(), str(checkpoint) if checkpoint else ""))
    redis_client().mset({redis_key(ASKED): asked, redis_key(LATEST): asked})


def latest() -> Verification | None:
    stored = redis_client().get(redis_key(LATEST))
    return _read(stored) if stored else None


def answer() -> None:
    if asked := redis_client().getdel(redis_key(ASKED)):
        verification = _read(asked)
        given = [Checkpoint.read(verification.checkpoint)] if verification.checkpoint else []
        verification.report = verify(*given)
        # Someone who asked meanwhile waits for an answer of their own.
        if redis_client().get(redis_key(LATEST)) == asked:
            redis_client().set(redis_key(LATEST), dumps(verification))
