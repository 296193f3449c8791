"""Recovers the durable calls that a lost message or a dead process left behind."""

import time

from executor import dispatch
from executor.calls import Call, Outcome
from executor.durable import ending
from executor.durable.timing import MISSED_SECONDS, RENUDGE_SECONDS, SILENT_SECONDS
from executor.errors import error
from executor.models import DurableCall, State
from executor.workflows.tools import WORKFLOW
from reach_core import processes

SWEPT_AT_ONCE = 1000

_missed_since: dict[str, float] = {}


def sweep() -> None:
    now, served = time.time(), processes.served_queues()
    renudged = []
    for row in DurableCall.objects.filter(due_at__lte=now).order_by("due_at")[:SWEPT_AT_ONCE]:
        call = row.call()
        # A workflow that is out of time still has steps to undo.
        if now >= call.deadline and (call.goes_on_by, row.state) != (WORKFLOW, State.WAITING):
            ending.end(row, call, _overdue(row, call), row.state)
        else:
            renudged.append(row)
    # Not those that a worker has claimed since: they are due at their deadline.
    still_due = DurableCall.objects.filter(pk__in=[row.pk for row in renudged], due_at__lte=now)
    still_due.update(due_at=now + RENUDGE_SECONDS)
    with dispatch.together():
        for row in renudged:
            if row.queue in served:
                dispatch.wake(row.pk, row.queue)
    _end_calls_of_dead_workers()


def _end_calls_of_dead_workers() -> None:
    sending = DurableCall.objects.filter(due_at__isnull=False, state=State.SENDING)
    workers = set(sending.values_list("worker", flat=True))
    if dead := _still_silent(workers - processes.alive(SILENT_SECONDS).keys()):
        for row in sending.filter(worker__in=dead)[:SWEPT_AT_ONCE]:
            call = row.call()
            outcome = _lost(call, "The worker was lost while it was sending the call.")
            ending.end(row, call, outcome, row.state)


def _still_silent(workers: set[str]) -> list[str]:
    """Just after Redis was emptied or out of reach, every worker looks silent for a moment."""
    global _missed_since
    now = time.monotonic()
    _missed_since = {worker: _missed_since.get(worker, now) for worker in workers}
    return [worker for worker, since in _missed_since.items() if now - since >= MISSED_SECONDS]


def _lost(call: Call, message: str) -> Outcome:
    """For a call that was sent, and whose answer will not come."""
    code = "timeout" if call.is_read else "outcome_unknown"
    return Outcome(error=error(code, message), unanswered=True)


def _overdue(row: DurableCall, call: Call) -> Outcome:
    if row.state == State.AWAITING_APPROVAL:
        hint = "Nothing was changed. Tell the user, and ask again only if it is still needed."
        return Outcome(
            error=error("rejected", "Nobody approved the call before it expired.", hint=hint)
        )
    if row.state == State.QUEUED:
        return Outcome(
            error=error("timeout", "The call expired in the queue, and was not started.")
        )
    return _lost(call, "No result arrived before the call's deadline.")
