"""Entries on their way to the chain: in a Redis stream, or in the writer's own transaction."""

import logging
import time
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Min
from redis import RedisError

from audit import chain, tallies, totals
from audit.entries import Entry, read_entry
from audit.integrity import checkpoints
from audit.models import Unchained
from reach_core.jsontext import dumps
from reach_core.stores import POSTGRES_DOWN, redis_client, redis_key

logger = logging.getLogger(__name__)

BATCH = 1000


class Backlog(NamedTuple):
    """The entries that have yet to become records, and how long the oldest has waited."""

    entries: int
    lag_seconds: float

    def plus(self, other: "Backlog") -> "Backlog":
        return Backlog(self.entries + other.entries, max(self.lag_seconds, other.lag_seconds))


def commit(*entries: Entry) -> None:
    """Record something that is kept or lost together with the current transaction."""
    Unchained.objects.bulk_create([Unchained(entry=dumps(entry)) for entry in entries], BATCH)


def append(entry: Entry) -> None:
    """Record something that changed nothing in Postgres, in whichever store is up."""
    try:
        redis_client().xadd(redis_key("journal"), {"entry": dumps(entry)})
    except RedisError:
        try:
            commit(entry)
        except POSTGRES_DOWN:
            logger.error("Redis and Postgres are down, so this is not recorded: %s", dumps(entry))


def backlog_in_redis() -> Backlog:
    stream = redis_key("journal")
    if not (oldest := redis_client().xrange(stream, count=1)):
        return Backlog(0, 0)
    # An entry's position in a stream starts with its time in milliseconds.
    written_at = int(oldest[0][0].partition(b"-")[0]) / 1000
    return Backlog(redis_client().xlen(stream), max(time.time() - written_at, 0))


def backlog_in_postgres() -> Backlog:
    found = Unchained.objects.aggregate(entries=Count("pk"), oldest=Min("written_at"))
    lag_seconds = time.time() - found["oldest"].timestamp() if found["entries"] else 0
    return Backlog(found["entries"], max(lag_seconds, 0))


def drain() -> None:
    while _drain_batch():
        pass


def _drain_batch() -> bool:
    """Chain one batch, and say whether more may be waiting."""
    stream = redis_key("journal")
    streamed = redis_client().xrange(stream, count=BATCH)
    if not streamed and not Unchained.objects.exists():
        return False
    with transaction.atomic():
        head = chain.locked_head()
        before = checkpoints.Checkpoint.of(head)
        committed = dict(Unchained.objects.order_by("pk").values_list("pk", "entry")[:BATCH])
        written = [*map(bytes, committed.values()), *(fields[b"entry"] for _, fields in streamed)]
        fresh = chain.extend(head, [read_entry(entry) for entry in written])
        tallies.add(fresh)
        totals.add(fresh)
        Unchained.objects.filter(pk__in=committed).delete()
    # Only after the commit: a crash before this line repeats entries, and the chain skips them.
    if streamed:
        redis_client().xdel(stream, *(position for position, _ in streamed))
    checkpoints.advance(before, checkpoints.Checkpoint.of(head))
    return BATCH in (len(streamed), len(committed))
