"""Leaves one record of each request to a model, even if its process is killed meanwhile."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from redis import RedisError

from audit import journal
from audit.masking import for_log
from executor import records, snapshot, telemetry
from executor.calls import GRACE_SECONDS, Call, Outcome, read_call
from executor.errors import Error, Refusal, error
from reach_core.jsontext import Document, dumps
from reach_core.stores import redis_client, redis_key

SWEPT_AT_ONCE = 1000


@contextmanager
def recorded(call: Call) -> Iterator[Document]:
    """The block makes the request, and adds to the details of its record."""
    telemetry.started(call)
    details: Document = {}
    fault: Error | None = error("cancelled", "The caller left before the model had answered.")
    note = _note_intent(call)
    try:
        yield details
        fault = None
    except Refusal as refusal:
        fault = refusal.error
        raise
    except Exception:
        fault = error("internal_error", "The gateway failed during the model's round.")
        raise
    finally:
        _end(call, Outcome(error=fault), details, note)


def sweep() -> None:
    """Record the rounds that are past their model's timeout, and that nobody has ended."""
    for note in redis_client().zrangebyscore(redis_key("rounds"), 0, time.time(), 0, SWEPT_AT_ONCE):
        call = read_call(note)
        lost = error("timeout", "The round was not ended in time. Its process may have died.")
        _end(call, Outcome(error=lost, finished_at=call.deadline), {}, note)


def _note_intent(call: Call) -> bytes | None:
    model = snapshot.current().models.get(call.tool_id.removeprefix("model://"))
    if model is None:
        return None
    deadline = time.time() + model.spec.timeout_seconds
    note = dumps(msgspec.structs.replace(call, arguments=None, deadline=deadline))
    # Without Redis, an agent's round is refused at admission, and that is recorded in Postgres.
    with suppress(RedisError):
        redis_client().zadd(redis_key("rounds"), {note: deadline + GRACE_SECONDS})
    return note


def _end(call: Call, outcome: Outcome, details: Document, note: bytes | None) -> None:
    rules = call.decision.rules if call.decision else ()
    entry = records.entry_about(call, "model", outcome.status, source=call.source, **details)
    entry.record_id, entry.at = call.id, call.received_at
    entry.duration_ms, entry.details["rules"] = records.duration_ms(call, outcome), rules
    if outcome.error:
        entry.error_code = outcome.error.code
        entry.details["error"] = for_log({"message": outcome.error.message}).value
    # The entry first: if the sweep repeats it, the chain keeps only one for the call's id.
    journal.append(entry)
    if note:
        with suppress(RedisError):
            redis_client().zrem(redis_key("rounds"), note)
    telemetry.ended(call, outcome, details.get("usage"))
