"""Removes what has served its time, in batches small enough to hold nothing up."""

import time
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from audit import rollups
from executor import snapshot
from executor.durable.timing import KEPT_SECONDS
from executor.models import DurableCall, Lock, ShelvedResult
from reach_core import processes
from reach_core.stores import redis_client

BATCH = 5000
RESULT_KEPT = timedelta(hours=1)


def clean_up() -> None:
    now = timezone.now()
    _delete(ShelvedResult.objects.filter(shelved_at__lt=now - RESULT_KEPT))
    old_calls = DurableCall.objects.filter(ended_at__lt=now - timedelta(seconds=KEPT_SECONDS))
    # An unknown write stays until ops have recorded what happened.
    _delete(old_calls.exclude(status="unknown").only("pk"))
    _delete(Lock.objects.filter(expires_at__lt=time.time() - 60))
    _delete(Session.objects.filter(expire_date__lt=now))
    for old_rollups in rollups.expired():
        _delete(old_rollups)
    processes.forget_the_dead()
    _drop_unheard_nudges()


def _drop_unheard_nudges() -> None:
    """They would pile up in a queue that nobody serves. The sweep repeats those that matter."""
    zoned = (tool for tool in snapshot.current().tools.values() if "worker_queue" in tool.row.spec)
    for queue in {"calls", *(tool.spec.worker_queue for tool in zoned)} - processes.served_queues():
        redis_client().delete(settings.REACH_REDIS_PREFIX + queue)


def _delete(rows: QuerySet[Any]) -> None:
    while rows.filter(pk__in=rows.values("pk")[:BATCH]).delete()[0] >= BATCH:
        pass
