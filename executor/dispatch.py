"""Nudges workers. A message holds only ids, and may be lost or doubled without harm."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

from celery import current_app
from kombu.exceptions import OperationalError
from redis import RedisError

from reach_core.keys import new_id

logger = logging.getLogger(__name__)

RUN_CALLS = "executor.run_calls"


class Nudge(NamedTuple):
    call_id: str
    queue: str
    durable: bool


# For each queue: the ids of plain reads, and of durable calls.
_unsent: dict[str, tuple[list[str], list[str]]] = {}
_unsent_lock = threading.Lock()
_sending = threading.Lock()
_held_back: ContextVar[list[Nudge] | None] = ContextVar("held_back", default=None)


def run_read(call_id: str, queue: str) -> None:
    _add([Nudge(call_id, queue, durable=False)])


def wake(call_id: str, queue: str) -> None:
    """Have a worker look at a durable call."""
    _add([Nudge(call_id, queue, durable=True)])


@contextmanager
def together() -> Iterator[None]:
    """Nudges made in the block are sent after it, and share a message."""
    held: list[Nudge] = []
    token = _held_back.set(held)
    try:
        yield
    finally:
        _held_back.reset(token)
        _add(held)


def _add(nudges: list[Nudge]) -> None:
    if (held := _held_back.get()) is not None:
        held += nudges
        return
    with _unsent_lock:
        for call_id, queue, durable in nudges:
            _unsent.setdefault(queue, ([], []))[durable].append(call_id)
    _flush()


def _flush() -> None:
    """A message costs as much as a call, so ids that arrive while one is sent share the next."""
    while _unsent and _sending.acquire(blocking=False):
        try:
            with _unsent_lock:
                ready = _unsent.copy()
                _unsent.clear()
            for queue, (reads, durable) in ready.items():
                _send(queue, reads, durable)
        except (OperationalError, RedisError):
            logger.warning("Workers could not be nudged. The sweep will nudge them again.")
        finally:
            _sending.release()


def _send(queue: str, reads: list[str], durable: list[str]) -> None:
    # Left to itself, Celery would spend longer describing, routing and declaring than sending.
    amqp: Any = current_app.amqp
    message = amqp.as_task_v2(
        new_id(), RUN_CALLS, (queue, reads, durable), argsrepr="", kwargsrepr=""
    )
    _producer().publish(message.body, routing_key=queue, headers=message.headers, serializer="json")


@cache
def _producer() -> Any:
    """Used by one thread at a time."""
    return current_app.producer_pool.acquire(block=True)
