"""The threads on which calls run side by side. They start on demand, and mostly wait on sockets."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import ParamSpec

from django.conf import settings

from reach_core.stores import STORE_DOWN, release_database

logger = logging.getLogger(__name__)

P = ParamSpec("P")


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

    _pool().submit(guarded)


def finish_work() -> None:
    _pool().shutdown()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(settings.REACH_WORKER_THREADS, thread_name_prefix="call")
