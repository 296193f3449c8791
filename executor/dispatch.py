"""Nudges workers. A message holds only ids, and may be lost or doubled without harm."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from celery import current_app
from kombu.exceptions import OperationalError
from redis import RedisError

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
                current_app.send_task(RUN_CALLS, (queue, reads, durable), queue=queue, retry=False)
        except (OperationalError, RedisError):
            logger.warning("Workers could not be nudged. The sweep will nudge them again.")
        finally:
            _sending.release()
