"""Writes with one lock take turns. An agent's call or a workflow lends it to the calls beneath.

Without that, they would wait for a lock that is held by the call that waits for them.
"""

import time

from django.db import connection

from executor.calls import GRACE_SECONDS, Call
from executor.models import DurableCall, Lock

TAKE = f"""
    INSERT INTO {Lock._meta.db_table} AS held (name, holder, expires_at) VALUES (%s, %s, %s)
    ON CONFLICT (name) DO UPDATE
    SET holder = excluded.holder, expires_at = greatest(excluded.expires_at, held.expires_at)
    WHERE held.expires_at < %s OR held.holder = ANY(%s)"""


def take(row: DurableCall, call: Call) -> bool:
    until, lenders = call.deadline + GRACE_SECONDS, list(call.caller.calls_above)
    with connection.cursor() as cursor:
        cursor.execute(TAKE, [row.lock, row.pk, until, time.time(), lenders])
        return bool(cursor.rowcount)


def release(row: DurableCall, call: Call) -> None:
    """In a transaction. A borrowed lock goes back to its lender, if that may still be writing."""
    held = Lock.objects.filter(name=row.lock, holder=row.pk)
    above = DurableCall.objects.filter(pk__in=call.caller.calls_above, lock=row.lock)
    for lender in above.select_for_update().order_by("-created_at"):
        standing = lender.standing()
        if standing.outcome is None or standing.outcome.unanswered:
            held.update(holder=lender.pk, expires_at=standing.call.deadline + GRACE_SECONDS)
            return
    if not held.delete()[0]:
        _leave_to_borrower(row)


def _leave_to_borrower(lender: DurableCall) -> None:
    """A borrower that was never answered keeps the lock until its own deadline, and no longer."""
    lock = Lock.objects.filter(name=lender.lock)
    for row in DurableCall.objects.filter(pk__in=lock.values("holder")):
        if lender.pk in (borrower := row.call()).caller.calls_above:
            lock.filter(holder=row.pk).update(expires_at=borrower.deadline + GRACE_SECONDS)
