"""Plain reads: they live in Redis from their note of intent to their record, and skip Postgres."""

import time

from executor import admission, attempts, dispatch, lua, telemetry, threads, turnstile
from executor.calls import Call, Outcome, Standing, read_call
from executor.errors import Refusal, error
from executor.snapshot import Snapshot
from reach_core.jsontext import dumps
from reach_core.processes import served_queues
from reach_core.stores import STORE_DOWN, persistently, redis_client, redis_key
from registry.tools import Tool

SETTLE_SECONDS = 30
LOST_NUDGE_SECONDS = 2
SWEPT_AT_ONCE = 1000


def start(config: Snapshot, call: Call, tool: Tool, wait: float) -> Standing:
    inline = tool.spec.lane == "inline"
    runs_here = inline and tool.timeout_seconds <= wait
    if runs_here:
        call.reply_to = ""
    admission.admit(config, call, tool, intent=dumps(call), queued=not inline)
    if runs_here:
        turnstile.leave()
        return Standing(call, _run_and_answer(config, call, tool))
    telemetry.handed_over(call)
    if inline:
        threads.in_background(run, call)
    else:
        dispatch.run_read(call.id, call.queue)
    return Standing(call)


def claim(queue: str, call_ids: list[str]) -> list[Call]:
    """Those of the calls that no other worker has taken."""
    return [read_call(intent) for intent in lua.run("claim", queue, *call_ids)]


def run(call: Call) -> None:
    try:
        config, tool = attempts.configuration_for(call)
        outcome = attempts.perform(config, call, tool)
    except Refusal as refusal:
        outcome = Outcome(error=refusal.error)
    _finish_persistently(call, outcome)


def finish(call: Call, outcome: Outcome) -> bool:
    if counted := admission.settle(call, outcome, with_record=True):
        telemetry.ended(call, outcome)
    return counted


def sweep() -> None:
    """End the reads whose process died, and nudge again for those that nobody has claimed."""
    seconds, _ = redis_client().time()
    overdue = redis_client().zrangebyscore(redis_key("due"), 0, seconds * 1000, 0, SWEPT_AT_ONCE)
    for intent in filter(None, overdue and redis_client().hmget(redis_key("intents"), overdue)):
        call = read_call(intent)
        late = error("timeout", "No worker finished the call before its deadline.")
        finish(call, Outcome(error=late, finished_at=min(time.time(), call.deadline)))
    with dispatch.together():
        for queue in served_queues():
            unclaimed, before = redis_key(f"unclaimed:{queue}"), seconds - LOST_NUDGE_SECONDS
            for call_id in redis_client().zrangebyscore(
                unclaimed, 0, before * 1000, 0, SWEPT_AT_ONCE
            ):
                dispatch.run_read(call_id.decode(), queue)


def _run_and_answer(config: Snapshot, call: Call, tool: Tool) -> Outcome:
    outcome = attempts.perform(config, call, tool)
    try:
        finish(call, outcome)
    except STORE_DOWN:
        # The intent is recorded, so the caller need not wait for Redis to come back.
        threads.in_background(_finish_persistently, call, outcome)
    return outcome


def _finish_persistently(call: Call, outcome: Outcome) -> None:
    persistently(lambda: finish(call, outcome), SETTLE_SECONDS)
