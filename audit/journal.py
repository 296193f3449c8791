"""Entries on their way to the chain: in a Redis stream, or in the writer's own transaction."""

import logging
import time

from django.db import transaction
from redis import RedisError

from audit import chain, tallies, totals
from audit.entries import Entry, read_entry
from audit.integrity import checkpoints
from audit.models import Unchained
from reach_core.jsontext import dumps
from reach_core.stores import POSTGRES_DOWN, redis_client, redis_key

logger = logging.getLogger(__name__)

BATCH = 1000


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


def backlog() -> int:
    """How many entries have yet to become records."""
    return int(redis_client().xlen(redis_key("journal"))) + Unchained.objects.count()


def lag_seconds() -> float:
    """How long the oldest entry in the stream has waited."""
    oldest = redis_client().xrange(redis_key("journal"), count=1)
    return max(time.time() - int(oldest[0][0].partition(b"-")[0]) / 1000, 0) if oldest else 0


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
