"""Finds a call that was made earlier, and waits for it."""

import re
import time
from contextlib import suppress

from django.db import connection

from executor import lua, replies, turnstile
from executor.calls import Standing, read_call, read_outcome, read_standing
from executor.errors import Refusal
from executor.models import DurableCall, ShelvedResult
from executor.workflows.tools import WORKFLOW
from policies.callers import Caller
from reach_core.stores import STORE_DOWN, redis_client, redis_key, release_database

CALL_ID = re.compile(r"[0-9a-f]{32}")
# News can be lost with the process that should have sent it.
RECHECK_SECONDS = 5
SHELVED_AT_ONCE = 500
SHELVED_BYTES = 2**20


def find(call_id: str) -> Standing | None:
    """In the order in which a call moves, so that one on the move is not missed."""
    if not CALL_ID.fullmatch(call_id):
        return None
    batch = redis_client().pipeline(transaction=False)
    batch.hget(redis_key("intents"), call_id).hget(redis_key("results"), call_id)
    intent, result = batch.execute()
    if intent or result:
        return read_standing(result) if result else Standing(read_call(intent))
    turnstile.leave()
    try:
        if row := DurableCall.objects.filter(pk=call_id).first():
            return row.standing()
        shelved = ShelvedResult.objects.filter(pk=call_id).first()
        return read_standing(bytes(shelved.standing_json)) if shelved else None
    finally:
        release_database()


def own_call(caller: Caller, call_id: str) -> Standing:
    """Someone else's call looks just like one that does not exist."""
    standing = find(call_id)
    if standing is None or not standing.call.caller.is_same_party(caller):
        raise Refusal("unknown_call", "You have made no call with this id, or it has expired.")
    return standing


def follow(caller: Caller, call_id: str, wait: float) -> Standing:
    standing = own_call(caller, call_id)
    return _followed(standing, time.time() + wait) if wait else standing


def settled(standing: Standing, reply: replies.Reply, until: float) -> Standing:
    """Wait for a call that was just started, unless it waits for a person or is a long job."""
    if standing.status != "pending" or standing.call.goes_on_by not in ("", WORKFLOW):
        return standing
    # It joined an earlier call, whose news goes elsewhere.
    if standing.call.id != reply.call_id:
        return _followed(standing, until)
    while standing.status == "pending" and time.time() < until:
        standing = _next(standing, reply, until)
    return standing


def shelve() -> None:
    """Move plain reads' results to Postgres, so that Redis's memory does not grow with traffic."""
    statement = f"""
        INSERT INTO {ShelvedResult._meta.db_table} (id, standing_json, shelved_at)
        SELECT id::uuid, standing_json, now()
        FROM unnest(%b::text[], %b::bytea[]) AS new(id, standing_json)
        ON CONFLICT DO NOTHING"""
    waiting = redis_client().hlen(redis_key("results"))
    while waiting > 0 and (found := lua.run("unshelved", str(SHELVED_AT_ONCE), str(SHELVED_BYTES))):
        ids = [call_id.decode() for call_id in found[::2]]
        with connection.cursor() as cursor:
            cursor.execute(statement, [ids, found[1::2]])
        lua.run("shelved", *ids)
        waiting -= len(ids)


def _followed(standing: Standing, until: float) -> Standing:
    with replies.expecting(standing.call.id) as reply:
        # Look once more after asking for news, in case it ended in between.
        reply.tell()
        while standing.outcome is None and time.time() < until:
            with suppress(*STORE_DOWN):
                reply.follow()
            standing = _next(standing, reply, until)
    return standing


def _next(standing: Standing, reply: replies.Reply, until: float) -> Standing:
    if news := reply.wait(min(until - time.time(), RECHECK_SECONDS)):
        return Standing(standing.call, read_outcome(news))
    with suppress(*STORE_DOWN):
        return find(standing.call.id) or standing
    return standing
