"""Verification that is asked for in the console. A long log takes minutes, so beat does it."""

import time

import msgspec

from audit.integrity.checkpoints import Checkpoint
from audit.integrity.verifying import Report, verify
from reach_core.jsontext import dumps, reader
from reach_core.stores import redis_client, redis_key

LATEST = "audit:verification"


class Verification(msgspec.Struct):
    author: str
    asked_at: float
    checkpoint: str
    # None until it is done.
    report: Report | None = None


_read = reader(Verification)


def ask(author: str, checkpoint: Checkpoint | None) -> None:
    asked = dumps(Verification(author, time.time(), str(checkpoint) if checkpoint else ""))
    redis_client().set(redis_key(LATEST), asked)


def latest() -> Verification | None:
    stored = redis_client().get(redis_key(LATEST))
    return _read(stored) if stored else None


def answer() -> None:
    """The request stays until it has a report, so it outlives a beat that dies on the way."""
    asked = latest()
    if asked is None or asked.report is not None:
        return
    given = [Checkpoint.read(asked.checkpoint)] if asked.checkpoint else []
    answered = msgspec.structs.replace(asked, report=verify(*given))
    # Someone who asked meanwhile waits for an answer of their own.
    if latest() == asked:
        redis_client().set(redis_key(LATEST), dumps(answered))
