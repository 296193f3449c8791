"""Celery's two tasks. Each hands its work to a thread, so the worker can take the next one."""

import threading
from collections import defaultdict
from functools import partial

from celery import shared_task
from django.conf import settings
from django.utils.module_loading import import_string
from redis import RedisError

from executor import dispatch, plain, threads
from executor.durable import running

CLAIMED_AT_ONCE = 64

_chores_under_way: dict[str, threading.Lock] = defaultdict(threading.Lock)


@shared_task(name=dispatch.RUN_CALLS, throws=(RedisError,))
def run_calls(queue: str, read_ids: list[str], durable_ids: list[str]) -> None:
    for call_id in durable_ids:
        threads.in_background(running.advance, call_id)
    # A few at a time, so that those past its capacity wait unclaimed, where admission sees them.
    for start in range(0, len(read_ids), CLAIMED_AT_ONCE):
        threads.catch_up()
        for call in plain.claim(queue, read_ids[start : start + CLAIMED_AT_ONCE]):
            threads.in_background(plain.run, call)


@shared_task(name="executor.do_chores")
def do_chores(*paths: str) -> None:
    """A chore is skipped if this process is still at the last one."""
    for path in paths:
        if path in settings.REACH_CHORES and _chores_under_way[path].acquire(blocking=False):
            threads.in_background(chore, path)


def chore(path: str) -> None:
    try:
        threads.guarded(partial(import_string(path)))
    finally:
        _chores_under_way[path].release()
