"""Ends a durable call, exactly once, and wakes whatever waited for it."""

from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from redis import RedisError

from audit import journal
from executor import admission, dispatch, records, telemetry
from executor.calls import Call, Outcome
from executor.durable import locks
from executor.errors import error
from executor.models import DurableCall, State
from executor.workflows.tools import WORKFLOW
from reach_core.jsontext import dumps

MAY_STILL_FINISH = "The backend may still finish the job. Check before repeating it."


def end(row: DurableCall, call: Call, outcome: Outcome, *from_states: str, **columns: str) -> bool:
    """False if the call is in none of these states: someone else got there first."""
    changes = {
        "state": State.ENDED,
        "status": outcome.status,
        "outcome_json": dumps(outcome),
        "ended_at": timezone.now(),
        "due_at": None,
        "approval_key": None,
        "sealed_secrets": "",
        "waits_for": "",
        **columns,
    }
    if _frees_its_key(call, outcome, from_states):
        changes["idempotency_key"] = None
    with transaction.atomic():
        if not DurableCall.objects.filter(pk=row.pk, state__in=from_states).update(**changes):
            return False
        journal.commit(records.final_entry(call, outcome))
        # A backend that never answered may still be writing, so that lock is left to expire.
        if row.lock and not outcome.unanswered:
            locks.release(row, call)
        transaction.on_commit(lambda: _announce(row, call, outcome), robust=True)
    return True


def cancel(call: Call, *, even_if_started: bool = True) -> None:
    """A write that is being sent cannot be taken back, and a workflow ends itself."""
    row = DurableCall.objects.filter(pk=call.id).first()
    if row is None:
        return
    unsent = error("cancelled", "The call was cancelled before it was sent.")
    if end(row, call, Outcome(error=unsent), State.AWAITING_APPROVAL, State.QUEUED):
        return
    if even_if_started and call.goes_on_by != WORKFLOW and (call.is_read or call.goes_on_by):
        hint = "" if call.is_read else MAY_STILL_FINISH
        started = error("cancelled", "The call was cancelled after it had started.", hint=hint)
        outcome = Outcome(error=started, unanswered=True, partly_done=not call.is_read)
        end(row, call, outcome, State.SENDING, State.WAITING)


def wake_parent(call: Call) -> None:
    """Wake the workflow whose step this call is, if it is one."""
    if call.wakes:
        _wake(DurableCall.objects.filter(pk=call.wakes))


def _frees_its_key(call: Call, outcome: Outcome, from_states: tuple[str, ...]) -> bool:
    """A call that is known to have done nothing may be made again with the same key."""
    if outcome.error is None:
        return False
    if State.WAITING in from_states:
        return call.is_read and outcome.error.retryable
    refused = outcome.error.code in ("invalid_arguments", "permission_denied", "backend_failed")
    return State.SENDING not in from_states or outcome.error.retryable or refused


def _announce(row: DurableCall, call: Call, outcome: Outcome) -> None:
    telemetry.ended(call, outcome)
    with suppress(RedisError):
        admission.settle(call, outcome)
    if row.lock:
        _wake(_queued(lock=row.lock)[:1])
    if row.lock and call.caller.calls_above:
        # The lock may have gone back to a lender, and then only its own trace can have it.
        _wake(_queued(lock=row.lock, trace_id=row.trace_id)[:1])
    if call.source in ("batch", "chat"):
        _wake(_queued(after=row.pk))
    wake_parent(call)


def _queued(**columns: str) -> QuerySet[DurableCall]:
    return DurableCall.objects.filter(state=State.QUEUED, **columns).order_by("created_at")


def _wake(calls: QuerySet[DurableCall]) -> None:
    for call_id, queue in calls.values_list("pk", "queue"):
        dispatch.wake(call_id, queue)
