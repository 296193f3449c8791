"""What a worker does when it is nudged about a durable call."""

import time
from contextlib import suppress

from django.db import transaction
from redis import RedisError

from executor import access, admission, attempts, snapshot
from executor.calls import GRACE_SECONDS, Call, Outcome
from executor.durable import ending, jobs, locks, rows
from executor.durable.timing import COMMIT_SECONDS
from executor.errors import Refusal
from executor.models import DurableCall, State
from executor.snapshot import Snapshot
from executor.workflows import engine
from executor.workflows.tools import WORKFLOW, WorkflowTool
from reach_core.stores import persistently, release_database
from registry.tools import Tool


def advance(call_id: str) -> None:
    row = rows.with_id(call_id)
    if row is None:
        return
    if row.state == State.QUEUED:
        _start(row, row.call())
    elif row.state == State.WAITING and row.call().goes_on_by == WORKFLOW:
        engine.advance(call_id)
    elif row.state == State.WAITING:
        jobs.poll(row)


def _start(row: DurableCall, call: Call) -> None:
    try:
        config, tool = _still_allowed(row, call)
        may_start = not _must_wait_its_turn(row) and admission.seat(call, tool)
    except Refusal as refusal:
        ending.end(row, call, Outcome(error=refusal.error), State.QUEUED)
        return
    if may_start and isinstance(tool, WorkflowTool):
        _begin_workflow(config, row, call, tool)
    elif may_start and _claim(row, call):
        _send(config, row, call, tool)
    else:
        _park(row, call)


def _send(config: Snapshot, row: DurableCall, call: Call, tool: Tool) -> None:
    if row.decided_by:
        # Its workflow no longer awaits approval.
        ending.wake_parent(call)
    release_database()
    if call.goes_on_by:
        outcome = jobs.start(config, row, call, tool)
    else:
        outcome = attempts.perform(config, call, tool)
    if outcome:
        persistently(lambda: ending.end(row, call, outcome, State.SENDING), COMMIT_SECONDS)


def _begin_workflow(config: Snapshot, row: DurableCall, call: Call, tool: WorkflowTool) -> None:
    with transaction.atomic():
        if _claim(row, call):
            engine.begin(config, call, tool)
    admission.unseat(call)
    engine.advance(call.id)


def _still_allowed(row: DurableCall, call: Call) -> tuple[Snapshot, Tool]:
    if row.decided_by:
        config = snapshot.refresh()
        tool, _ = access.authorise_again(config, call)
        if tool.version != call.tool_version:
            hint = "Make the call again, to ask for a new approval."
            raise Refusal("rejected", "The tool has changed since approval was asked.", hint=hint)
    else:
        config, tool = attempts.configuration_for(call)
    # A write that starts with no time left could only end unknown.
    if call.deadline - time.time() < min(1, tool.timeout_seconds / 4):
        raise Refusal("timeout", "The call expired in the queue, and was not started.")
    return config, tool


def _must_wait_its_turn(row: DurableCall) -> bool:
    """Behind a call that ended before it was sent, it waits for whatever that one waited for."""
    calls, ahead = DurableCall.objects.only("state", "after", "worker"), row.after
    while ahead and (found := calls.filter(pk=ahead).first()):
        if found.state in (State.QUEUED, State.SENDING, State.WAITING):
            if ahead != row.after:
                # So that its end wakes this call.
                calls.filter(pk=row.pk).update(after=ahead)
            return True
        ahead = "" if found.worker else found.after
    return False


def _claim(row: DurableCall, call: Call) -> bool:
    """Of all workers that got the message, the one whose update finds the row queued sends it."""
    claim = row.pk, call.deadline + GRACE_SECONDS
    if not row.lock:
        return rows.mark_sending(claim)
    with transaction.atomic():
        claimed = rows.mark_sending(claim) and locks.take(row, call)
        transaction.set_rollback(not claimed)
        return claimed


def _park(row: DurableCall, call: Call) -> None:
    """It stays queued, without a seat. Whatever it waits for wakes it, and so does the sweep."""
    # If another worker got the same message and is sending it, the seat is theirs.
    if not DurableCall.objects.filter(pk=row.pk, state=State.SENDING).exists():
        with suppress(RedisError):
            admission.unseat(call)
