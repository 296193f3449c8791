"""The statements that every write needs. Calls that need one at the same time share it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from django.db import IntegrityError, connection

from executor.models import DurableCall, State
from reach_core.combining import Combiner
from reach_core.processes import process_id
from reach_core.stores import release_database

T = TypeVar("T")
R = TypeVar("R")

MARK_SENDING = f"""
    UPDATE {DurableCall._meta.db_table} AS call
    SET state = '{State.SENDING}', worker = %s, due_at = claim.until
    FROM unnest(%s::text[], %s::float8[]) WITH ORDINALITY AS claim(id, until, position)
    WHERE call.id = claim.id AND call.state = '{State.QUEUED}'
    RETURNING claim.position"""


def _shared(for_all: Callable[[list[T]], Sequence[R | Exception]]) -> Callable[[T], R]:
    def trip(items: list[T]) -> Sequence[R | Exception]:
        try:
            return for_all(items)
        finally:
            release_database()

    combiner = Combiner(trip)

    def for_one(item: T) -> R:
        # What belongs to a transaction cannot travel with other threads' work.
        if connection.in_atomic_block:
            return Combiner(for_all).ask(item)
        release_database()
        return combiner.ask(item)

    return for_one


@_shared
def with_id(ids: list[str]) -> list[DurableCall | None]:
    return [*map(DurableCall.objects.in_bulk(ids).get, ids)]


@_shared
def with_key(keys: list[str]) -> list[DurableCall | None]:
    found = DurableCall.objects.filter(idempotency_key__in=keys)
    return [*map({row.idempotency_key: row for row in found}.get, keys)]


@_shared
def insert(rows: list[DurableCall]) -> list[Exception | None]:
    """Raises IntegrityError for a row whose id or key is taken."""
    if len(rows) == 1:
        return [_insert_alone(rows[0])]
    try:
        DurableCall.objects.bulk_create(rows)
    except IntegrityError:
        return [*map(_insert_alone, rows)]
    return [None] * len(rows)


@_shared
def mark_sending(claims: list[tuple[str, float]]) -> list[bool]:
    """For a call's id and when it is overdue: whether this was the update that found it queued."""
    with connection.cursor() as cursor:
        cursor.execute(MARK_SENDING, [process_id(), *map(list, zip(*claims, strict=True))])
        won = {position for (position,) in cursor}
    return [position in won for position in range(1, len(claims) + 1)]


def _insert_alone(row: DurableCall) -> Exception | None:
    try:
        row.save(force_insert=True)
    except IntegrityError as taken:
        return taken
    return None
