"""Caps the requests that may wait, so that threads remain for health, the admin and callbacks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from executor.errors import Refusal
from policies.callers import Caller

# Shares of the threads. An agent that was called as a tool must not be starved by its callers,
# so each level of nesting may use a little more.
WAITING_SHARE = 0.75
SHARE_FOR_EACH_LEVEL = 0.05

_waiting = 0
_lock = threading.Lock()


@contextmanager
def room_to_wait(caller: Caller) -> Iterator[None]:
    global _waiting
    share = WAITING_SHARE + SHARE_FOR_EACH_LEVEL * len(caller.called_by)
    with _lock:
        if _waiting >= settings.REACH_WEB_THREADS * share:
            raise Refusal("overloaded", "The gateway has as many waiting requests as it can hold.")
        _waiting += 1
    try:
        yield
    finally:
        with _lock:
            _waiting -= 1
