"""The threads on which calls run side by side. They come and go, and mostly wait on sockets."""

import atexit
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from typing import ParamSpec

from django.conf import settings

from reach_core.stores import STORE_DOWN, release_database

logger = logging.getLogger(__name__)

P = ParamSpec("P")
Work = partial[object]

THREAD_NAME = "call"
IDLE_SECONDS = 30
MOST_UNSTARTED = 64


class _Pool:
    """Unlike ThreadPoolExecutor, it reuses the latest thread, so those of a burst retire."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.idle: list[SimpleQueue[Work]] = []
        self.backlog: deque[Work] = deque()
        self.threads = self.unstarted = self.aside = 0

    def submit(self, work: Work) -> None:
        with self.lock:
            self.unstarted += 1
            if self.idle:
                return self.idle.pop().put(work)
            if self.threads - self.aside >= settings.REACH_WORKER_THREADS:
                return self.backlog.append(work)
            self.threads += 1
        return self._start(work)

    def step_aside(self) -> None:
        with self.lock:
            self.aside += 1
            if not self.backlog:
                return
            self.threads += 1
            work = self.backlog.popleft()
        self._start(work)

    def _start(self, work: Work) -> None:
        inbox: SimpleQueue[Work] = SimpleQueue()
        inbox.put(work)
        threading.Thread(target=self._serve, args=(inbox,), name=THREAD_NAME, daemon=True).start()

    def _serve(self, inbox: "SimpleQueue[Work]") -> None:
        while work := self._next(inbox):
            guarded(work)
            with self.lock:
                if self.backlog:
                    inbox.put(self.backlog.popleft())
                else:
                    self.idle.append(inbox)

    def _next(self, inbox: "SimpleQueue[Work]") -> Work | None:
        try:
            work = inbox.get(timeout=IDLE_SECONDS)
        except Empty:
            with self.lock:
                if inbox in self.idle:
                    self.idle.remove(inbox)
                    self.threads -= 1
                    return None
            work = inbox.get()
        with self.lock:
            self.unstarted -= 1
        return work


_pool = _Pool()


def in_background(work: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
    _pool.submit(partial(work, *args, **kwargs))


@contextmanager
def standing_aside() -> Iterator[None]:
    """For work that waits on other work of ours, which must not in turn wait for its thread."""
    if threading.current_thread().name != THREAD_NAME:
        yield
        return
    _pool.step_aside()
    try:
        yield
    finally:
        with _pool.lock:
            _pool.aside -= 1


def catch_up() -> None:
    """Wait until most of the work that was handed over has got its turn."""
    while _pool.unstarted > MOST_UNSTARTED:
        time.sleep(0.002)


def finish_work() -> None:
    while len(_pool.idle) < _pool.threads:
        time.sleep(0.02)


def guarded(work: Work) -> None:
    """Run it here, and log a failure under the work's own name."""
    name = f"{work.func.__module__}.{work.func.__name__}"
    try:
        work()
    except STORE_DOWN as error:
        logger.warning("%s needs Redis or Postgres: %s", name, error)
    except Exception:
        logger.exception("%s failed.", name)
    finally:
        release_database()


atexit.register(finish_work)
