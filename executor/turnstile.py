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


def enter(most_waiting: float) -> bool:
    """False if the request should be refused."""
    global _inside, _last_short_at, _last_refusal_at
    now, turn = time.monotonic(), None
    with _lock:
        if len(_queue) < STANDING_QUEUE and now - _last_refusal_at > BURST_SECONDS:
            _last_short_at = now
        is_overloaded = now - _last_short_at > BURST_SECONDS
        if _inside < PLACES:
            _inside += 1
        elif len(_queue) >= (min(STANDING_QUEUE, most_waiting) if is_overloaded else most_waiting):
            _last_refusal_at, _last_short_at = now, 0
            return False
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
