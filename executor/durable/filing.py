"""Files a call in Postgres, or finds the earlier call that it repeats."""

import time
from contextlib import suppress

from django.db import IntegrityError, connection, transaction
from redis import RedisError

from audit import journal
from executor import admission, arguments, dispatch, records, telemetry, turnstile
from executor.calls import Ask, Call, Standing
from executor.durable import approvals, rows
from executor.durable.timing import RENUDGE_SECONDS
from executor.errors import Refusal
from executor.models import DurableCall, State
from executor.snapshot import Snapshot
from reach_core.jsontext import as_text, digest, dumps
from reach_core.stores import POSTGRES_DOWN, redis_client, redis_key, release_database
from registry.tools import Tool

MOST_KEY_CHARACTERS = 512


def idempotency_key(call: Call, ask: Ask, tool: Tool) -> str:
    """The caller's key, made unique to that agent, user and tool. Empty if there is none."""
    setting, header = tool.spec.idempotency, "Idempotency-Key"
    key = ask.idempotency_key or ask.headers.get("idempotency-key")
    if setting:
        header = setting.key
        key = ask.idempotency_key or ask.headers.get(header.lower()) or key
        key = key or (call.request_id if setting.source == "request_id" else None)
    if not key:
        if setting and setting.required:
            hint = f"Send a unique {header} header, and the same one when you retry."
            raise Refusal("invalid_request", "This tool requires an idempotency key.", hint=hint)
        return ""
    if len(key) > MOST_KEY_CHARACTERS:
        raise Refusal("invalid_request", f"{header} is over {MOST_KEY_CHARACTERS} characters.")
    return digest(call.caller.agent_ref, call.caller.user, call.tool_ref, key.strip('"'))


def file(config: Snapshot, call: Call, tool: Tool, after: str, needs_approval: bool) -> Standing:
    turnstile.leave()
    try:
        row = _row(config, call, tool, after, needs_approval)
        if earlier := _earlier(row, call):
            return earlier
        # First, so that a Postgres that is down leaves no doubt about whether the call was filed.
        connection.ensure_connection()
        admission.admit(config, call, tool, held=needs_approval, in_line=bool(after))
        standing = _insert(row, call)
        telemetry.handed_over(call)
        if call.goes_on_by and standing.call is call and not needs_approval:
            # A job or a workflow may run for days, and its trace should show it meanwhile.
            details = records.request_details(call)
            journal.append(records.entry_about(call, "wait", standing.status, **details))
        return standing
    except admission.NeedsApproval:
        return file(config, call, tool, after, needs_approval=True)
    finally:
        release_database()


def _row(config: Snapshot, call: Call, tool: Tool, after: str, needs_approval: bool) -> DurableCall:
    caller, approval_key = call.caller, None
    if needs_approval:
        call.deadline = call.held_until = call.received_at + tool.spec.approval_seconds
        # A call with another key is another call, unless the keys are the chat loop's own.
        about = (caller.agent_ref, caller.user, call.tool_version, call.fingerprint)
        approval_key = digest(*about, "" if call.source == "chat" else call.key)
    elif after:
        before = DurableCall.objects.filter(pk=after).exclude(state=State.ENDED).first()
        call.deadline = before.call().deadline + tool.timeout_seconds if before else call.deadline
    return DurableCall(
        id=call.id,
        state=State.AWAITING_APPROVAL if needs_approval else State.QUEUED,
        call_json=dumps(call),
        agent=caller.agent,
        user=caller.user or "",
        tool_id=call.tool_id,
        tool_ref=call.tool_ref,
        trace_id=call.trace_id,
        queue=call.queue,
        idempotency_key=call.key or None,
        approval_key=approval_key,
        lock=_lock(config, call, tool),
        after=after,
        due_at=call.deadline,
    )


def _lock(config: Snapshot, call: Call, tool: Tool) -> str:
    if call.is_read:
        return ""
    source = tool.spec.lock
    name = arguments.evaluate(config, call, source, "the lock") if source else tool.spec.resource
    return "" if name is None or name is False else digest(as_text(name))


def _earlier(row: DurableCall, call: Call) -> Standing | None:
    found = rows.with_key(row.idempotency_key) if row.idempotency_key else None
    if found is None and row.approval_key:
        found = DurableCall.objects.filter(approval_key=row.approval_key).first()
    return _join(found.standing(), call) if found else None


def _join(earlier: Standing, call: Call) -> Standing:
    if earlier.call.fingerprint != call.fingerprint:
        raise Refusal("idempotency_mismatch", "This key was already used with other arguments.")
    entry = records.entry_about(call, "replay", earlier.status, source=call.source)
    entry.call_id = earlier.call.id
    journal.append(entry)
    telemetry.replayed(call, earlier.call)
    return earlier


def _insert(row: DurableCall, call: Call) -> Standing:
    try:
        if row.state == State.QUEUED:
            row.due_at = time.time() + RENUDGE_SECONDS
            rows.insert(row)
            dispatch.wake(call.id, call.queue)
            return Standing(call)
        with transaction.atomic():
            row.save(force_insert=True)
            details = records.request_details(call)
            journal.commit(records.entry_about(call, "wait", row.state, **details))
            approvals.announce(call)
        return Standing(call, awaiting_approval=True)
    except IntegrityError:
        # A twin was filed between the look-up and now.
        if same := DurableCall.objects.filter(pk=call.id).first():
            return same.standing()
        admission.settle(call)
        if earlier := _earlier(row, call):
            return earlier
        raise Refusal("unavailable", "A call with the same key was just ending.") from None
    except POSTGRES_DOWN:
        if _abandon(row, call) or call.is_read or connection.in_atomic_block:
            raise
        message = "The gateway lost its database while accepting this call, and may have sent it."
        raise Refusal("outcome_unknown", message) from None


def _abandon(row: DurableCall, call: Call) -> bool:
    """Its insert may have committed. True if it was stopped before anything could wake it."""
    with suppress(RedisError):
        seconds = int(call.deadline - time.time()) + 3600
        redis_client().set(redis_key(f"abandoned:{call.id}"), 1, ex=seconds)
        admission.settle(call)
        return time.time() < (row.due_at or 0) and not (row.lock or row.after)
    return False
