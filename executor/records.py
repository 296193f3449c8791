"""What the audit log is told about a call."""

from functools import lru_cache
from hashlib import blake2s

from audit.entries import Entry
from audit.masking import for_log
from executor.calls import Call, Outcome
from policies.decisions import Decision
from reach_core import keys
from reach_core.jsontext import Document, Json, dumps


def entry_about(call: Call, kind: str, status: str = "", **details: Json) -> Entry:
    """Something that happened to a call: a wait, an approval, a replay."""
    return Entry(
        kind=kind,
        call_id=call.id,
        trace_id=call.trace_id,
        parent_id=call.parent_id,
        agent=call.caller.agent,
        user=call.caller.user or "",
        tool_id=call.tool_id,
        tool_ref=call.tool_ref,
        status=status,
        details=details,
    )


def final_entry(call: Call, outcome: Outcome) -> Entry:
    entry = entry_about(
        call, "call", outcome.status, **request_details(call), **_ending(call, outcome)
    )
    entry.record_id, entry.at = call.id, call.received_at
    entry.error_code = outcome.error.code if outcome.error else ""
    entry.duration_ms = duration_ms(call, outcome)
    return entry


def request_details(call: Call) -> Document:
    arguments = for_log(call.arguments)
    # Keyed, or a masked phone number could be found by trying them all.
    key = keys.current("arguments")[1]
    details = {
        "source": call.source,
        "action": call.action,
        "arguments": arguments.value,
        "arguments_masked": arguments.altered,
        "arguments_hash": blake2s(call.fingerprint.encode(), key=key, digest_size=16).hexdigest(),
        **_decided(call.decision or Decision(False)),
    }
    if call.step:
        details["step"] = call.step
    if call.staff:
        details["staff"] = call.staff
    if call.injected:
        details["injected"] = call.injected
    if session := call.caller.session:
        context = for_log(session.context)
        details["session"] = {"id": session.id, "context": context.value, "masked": context.altered}
    if call.caller.called_by:
        details["called_by"] = call.caller.called_by
    return details


def duration_ms(call: Call, outcome: Outcome) -> int:
    return max(round((outcome.finished_at - call.received_at) * 1000), 0)


def _decided(decision: Decision) -> Document:
    verdict = "deny" if not decision.allowed else "approval" if decision.approval else "allow"
    details: Document = {"decision": verdict if decision.allowed or decision.reason else None}
    details["rules"] = decision.rules
    if decision.if_enforced:
        stricter = decision.if_enforced
        limits = {
            "limits": stricter.limits,
            "rate_limits": [each.rule for each in stricter.rate_limits],
        }
        details["if_enforced"] = {**_decided(stricter), "reason": stricter.reason, **limits}
    return details


def _ending(call: Call, outcome: Outcome) -> Document:
    attempts = outcome.attempts or call.attempts
    started_at = attempts[0].at if attempts else outcome.finished_at
    # A long job is in the backend for as long as it goes on.
    job_ms = (outcome.finished_at - started_at) * 1000 if call.goes_on_by else 0
    queued_at = call.queued_at(outcome.finished_at)
    details = {
        "result": for_log(outcome.data).value,
        "result_bytes": 0 if outcome.data is None else len(dumps(outcome.data)),
        "removed_fields": _names_for_log(tuple(outcome.removed)),
        "attempts": attempts,
        "timings": {
            "queue_ms": round(max(started_at - queued_at, 0) * 1000, 1),
            "backend_ms": round(job_ms or sum(attempt.ms for attempt in attempts), 1),
        },
    }
    if call.held_until:
        details["timings"]["approval_ms"] = round((queued_at - call.received_at) * 1000, 1)
    if outcome.withheld:
        details["withheld"] = outcome.withheld
    if error := outcome.error:
        details["error"] = for_log(_described(error.code, error.message, error.details)).value
    return details


@lru_cache(maxsize=1024)
def _names_for_log(names: tuple[str, ...]) -> Json:
    """A tool's results mostly lose the same fields."""
    return for_log(list(names)).value


def _described(code: str, message: str, details: Json) -> Document:
    # Argument faults quote values without the names that mark them as sensitive.
    if code == "invalid_arguments":
        fields = [fault["field"] for fault in details] if isinstance(details, list) else []
        return {"message": f"Not valid: {', '.join(fields) or 'the arguments'}."}
    return {"message": message, "details": details}
