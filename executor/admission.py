"""The shared counters around a call: rate limits, breakers, seats, runaways and the journal."""

import time
from typing import Any

from django.conf import settings
from redis import RedisError

from audit import journal
from executor import access, budgets, dispatch, lua, records, snapshot, telemetry
from executor.calls import GRACE_SECONDS, Call, Outcome, Standing
from executor.errors import Refusal
from executor.snapshot import Snapshot
from policies.specs import RunawaySpec, parse_rate
from reach_core.jsontext import Document, digest, dumps
from reach_core.stores import POSTGRES_DOWN, redis_client, redis_key, release_database
from registry.connectors.base import BreakerSpec
from registry.tools import Tool

# Workers are behind when this many plain reads have waited this long for one.
BACKLOG = 64
BACKLOG_MS = 1000
JOURNAL_BYTES = 512 * 2**20
# A durable call's worker renews its seat. Until then, the call may yet fail to be filed.
FILED_SEAT_MS = 10_000


class NeedsApproval(Exception):
    """The agent has just run away, and its calls are to wait for a person."""


def admit(
    config: Snapshot,
    call: Call,
    tool: Tool | None,
    *,
    intent: bytes | None = None,
    queued: bool = False,
    held: bool = False,
    in_line: bool = False,
) -> None:
    """A call that is `held` for approval counts against rate limits, and takes no seat yet.

    Nor does one that is `in_line` behind another, or a request to a model, which has no tool.
    """
    # A workflow's steps go on, since only its own result reaches the session.
    if call.source != "workflow":
        budgets.require_tokens(call.caller)
    runaway = config.directory.agent(call.caller).profile.runaway
    terms = (_seat_terms(call, tool) if tool else {"id": call.id}) | {
        "agent": str(call.caller.agent_ref),
        "limits": [_limit(each.counter, each.calls, each.seconds) for each in _rate_limits(call)],
        "held": held or tool is None,
        "suspends": runaway.then == "suspend" or tool is None,
        "journal_entries": settings.REACH_JOURNAL_LIMIT,
        "journal_bytes": JOURNAL_BYTES,
    }
    if intent is None:
        terms |= {"lease_ms": FILED_SEAT_MS, "in_line": in_line}
    if queued:
        terms |= {"queue": call.queue, "backlog": BACKLOG, "backlog_ms": BACKLOG_MS}
    if runaway.max_calls:
        terms["max_calls"] = _limit("all", *parse_rate(runaway.max_calls))
    verdict, *about = lua.run("admit", dumps(terms), *filter(None, [intent]))
    if verdict == b"runaway":
        raise access.suspended(about[0].decode()) if terms["suspends"] else NeedsApproval
    if verdict != b"admitted":
        raise _refusal(call, verdict, about)


def seat(call: Call, tool: Tool) -> bool:
    """False if the backend is full: the call is then parked, and woken when a seat is free."""
    verdict, *about = lua.run("seat", dumps(_seat_terms(call, tool) | {"queue": call.queue}))
    if verdict not in (b"admitted", b"full"):
        raise _refusal(call, verdict, about)
    return bool(verdict == b"admitted")


def settle(
    call: Call,
    outcome: Outcome | None = None,
    *,
    with_record: bool = False,
    backend_healthy: bool = False,
) -> bool:
    """Free the call's seat and tell whoever waits. False if a plain read had already ended."""
    terms: Document = {"id": call.id, "backend": call.backend, "queue": call.queue}
    payloads = []
    if backend_healthy:
        terms["healthy"] = True
    if outcome:
        terms |= _outcome_terms(call, outcome)
        payloads.append(dumps(outcome))
        if with_record:
            payloads.append(dumps(records.final_entry(call, outcome)))
    counted, *parked = lua.run("settle", dumps(terms), *payloads)
    if parked:
        dispatch.wake(*parked[0].decode().split())
    return bool(counted)


def unseat(call: Call) -> None:
    """Give up the seat of a call that is not being sent after all."""
    if redis_client().zscore(redis_key(f"seats:{call.backend}"), call.id) is not None:
        settle(call)


def refuse(call: Call, refusal: Refusal) -> Standing:
    """End a call that was never admitted. It is recorded like any other."""
    outcome = Outcome(error=refusal.error)
    entry = records.final_entry(call, outcome)
    terms: Document = {"journal_entries": settings.REACH_JOURNAL_LIMIT}
    try:
        if conduct := _conduct(call, outcome):
            terms |= {"conduct": conduct, "suspends": _runaway(call).then == "suspend"}
        if reason := lua.run("refuse", dumps(terms), dumps(entry)):
            return refuse(call, access.suspended(reason.decode()))
    except (RedisError, *POSTGRES_DOWN):
        journal.append(entry)
        release_database()
    telemetry.ended(call, outcome)
    return Standing(call, outcome)


def _seat_terms(call: Call, tool: Tool) -> Document:
    return {
        "id": call.id,
        "backend": call.backend,
        "seats": tool.operation.max_concurrency,
        "reset_ms": round(tool.operation.breaker.reset_seconds * 1000),
        "lease_ms": round((call.deadline + GRACE_SECONDS - time.time()) * 1000),
    }


def _outcome_terms(call: Call, outcome: Outcome) -> Document:
    terms: Document = {"reply_to": call.reply_to} if call.reply_to else {}
    if outcome.backend_healthy is not None:
        terms["healthy"] = outcome.backend_healthy
    if outcome.backend_healthy is False:
        tool = snapshot.current().tools.get(call.tool_id)
        breaker = tool.operation.breaker if tool else BreakerSpec()
        terms |= {"failures": breaker.failures, "reset_ms": round(breaker.reset_seconds * 1000)}
    if conduct := _conduct(call, outcome):
        terms["conduct"] = conduct
    return terms


def _conduct(call: Call, outcome: Outcome) -> Document | None:
    """How the call counts for its agent. A backend that is down or busy counts for nothing."""
    error = outcome.error
    # An auditor made this call, in the agent's name.
    if call.source == "rerun":
        return None
    if error and (error.retryable or not error.kind.agents_fault or outcome.credential_refused):
        return None
    tool = snapshot.current().tools.get(call.tool_id) if error and call.tool_ref else None
    if tool and tool.row.switched_off:
        return None
    runaway, fingerprint = _runaway(call), call.fingerprint or digest(call.tool_id)
    conduct = {
        "agent": str(call.caller.agent_ref),
        "tool": call.tool_id if call.tool_ref else "an unknown tool",
        "failed": error is not None,
        "fingerprint": fingerprint,
        "identical_failures": runaway.identical_failures,
        "failures_in_a_row": runaway.failures_in_a_row,
        "identical_calls": runaway.identical_calls,
    }
    if call.in_named_trace and runaway.identical_calls:
        conduct["loop"] = digest(call.trace_id, fingerprint)
    return conduct


def _runaway(call: Call) -> RunawaySpec:
    agent = snapshot.current().directory.agents.get(call.caller.agent)
    return agent.profile.runaway if agent else RunawaySpec()


def _rate_limits(call: Call) -> tuple[Any, ...]:
    return call.decision.rate_limits if call.decision else ()


def _limit(counter: str, calls: int, seconds: int) -> Document:
    return {"counter": counter, "calls": calls, "seconds": seconds}


def _refusal(call: Call, verdict: bytes, about: list[Any]) -> Refusal:
    match verdict:
        case b"rate_limited":
            limit = next(each for each in _rate_limits(call) if each.counter == about[1].decode())
            message = f"Rule {limit.rule} allows {limit.calls} calls in {limit.seconds} s."
            hint = f"Wait {-(-about[0] // 1000)} s before the next call."
            return Refusal("rate_limited", message, hint=hint, retry_after=about[0] / 1000)
        case b"circuit_open":
            message = "The backend keeps failing, so calls to it are paused."
            return Refusal("circuit_open", message, retry_after=about[0] / 1000)
        case b"full":
            return Refusal("overloaded", "The backend has as many calls as it may have at once.")
        case b"behind":
            return Refusal("overloaded", "The gateway's workers are behind.")
        case b"journal_full":
            return Refusal("unavailable", "The audit journal is full, so calls cannot be recorded.")
    return Refusal("unavailable", "The gateway lost its database while accepting this call.")
