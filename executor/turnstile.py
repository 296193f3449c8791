"""Keeps a web process from drowning: only a few requests at a time are on their way in.

Threads that wait here cost nothing, while threads that compete for the interpreter slow all the
others. A burst may queue for a while. Once the queue has stood for long, newcomers are turned away.
"""

import threading
import time
from collections import deque
from contextvars import ContextVar

PLACES = 8
BURST_SECONDS = 2.0
# How many may still queue once a burst has turned out to be an overload.
STANDING_QUEUE = 128

_lock = threading.Lock()
_queue: "deque[threading.Lock]" = deque()
_inside = 0
_last_short_at = 0.0
_last_refusal_at = 0.0
_is_inside = ContextVar("is_inside", default=False)


def is_full(most_waiting: float) -> bool:
    """Whether a newcomer should be refused. Each newcomer asks, which times the queue."""
    global _last_short_at, _last_refusal_at
    now, waiting = time.monotonic(), len(_queue)
    if waiting < STANDING_QUEUE and now - _last_refusal_at > BURST_SECONDS:
        _last_short_at = now
    is_overloaded = now - _last_short_at > BURST_SECONDS
    if waiting < (min(STANDING_QUEUE, most_waiting) if is_overloaded else most_waiting):
        return False
    _last_refusal_at, _last_short_at = now, 0
    return True


def enter(most_waiting: float) -> bool:
    """False if the request should be refused."""
    global _inside
    turn = None
    with _lock:
        if is_full(most_waiting):
            return False
        if _inside < PLACES:
            _inside += 1
        else:
            _queue.append(turn := threading.Lock())
            turn.acquire()
    if turn:
        turn.acquire()
    _is_inside.set(True)
    return True


def leave() -> None:
    """Call it before anything that may be slow. It does nothing on a thread that is not inside."""
    global _inside
    if _is_inside.get():
        _is_inside.set(False)
        with _lock:
            if _queue:
                _queue.popleft().release()
            else:
                _inside -= 1
