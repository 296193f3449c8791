"""Writes with one lock take turns. A call to an agent lends its lock to the calls beneath it.

Without that, an agent would wait for a lock that is held by the call that waits for the agent.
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
    held.delete()
