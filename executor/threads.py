"""The threads on which calls run side by side. They start on demand, and mostly wait on sockets."""

import logging
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import ParamSpec, TypeAlias

from django.conf import settings

from reach_core.stores import STORE_DOWN, release_database

logger = logging.getLogger(__name__)

P = ParamSpec("P")
Work: TypeAlias = Callable[[], None]

THREAD_NAME = "call"

# `_busy` is what is limited, and not the pool, so that a thread can give up its place.
_pool = ThreadPoolExecutor(sys.maxsize, THREAD_NAME)
_waiting: deque[Work] = deque()
_busy = 0
_changed = threading.Condition()


def in_background(work: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
    def guarded() -> None:
        try:
            work(*args, **kwargs)
        except STORE_DOWN as error:
            logger.warning("%s needs Redis or Postgres: %s", work.__name__, error)
        except Exception:
            logger.exception("%s failed.", work.__name__)
        finally:
            release_database()

    _waiting.append(guarded)
    _start_next()


@contextmanager
def standing_aside() -> Iterator[None]:
    """For work that waits on other work of ours, which must not in turn wait for its thread."""
    if not threading.current_thread().name.startswith(THREAD_NAME):
        yield
        return
    _count(-1)
    _start_next()
    try:
        yield
    finally:
        _count(+1)


def finish_work() -> None:
    with _changed:
        _changed.wait_for(lambda: not _waiting and not _busy)
    _pool.shutdown()


def _start_next() -> None:
    if work := _take():
        _pool.submit(_work_through, work)


def _work_through(work: Work | None) -> None:
    while work:
        try:
            work()
        finally:
            _count(-1)
        work = _take()


def _take() -> Work | None:
    """The next piece of work, if there is one and room for it."""
    with _changed:
        if not _waiting or _busy >= settings.REACH_WORKER_THREADS:
            return None
        _count(+1)
        return _waiting.popleft()


def _count(change: int) -> None:
    global _busy
    with _changed:
        _busy += change
        _changed.notify_all()
