"""Sessions: a short-lived token for one piece of work, and the notes that its agents share."""

import time

import msgspec
from redis.client import Pipeline

from audit import journal
from audit.entries import Entry
from audit.masking import for_log
from executor import access, snapshot
from executor.errors import Refusal
from policies.callers import Caller, Session
from reach_core.jsontext import Document, dumps, loads
from reach_core.keys import new_id
from reach_core.stores import redis_client, redis_key

MOST_CONTEXT_BYTES = 2048
MOST_NOTES_BYTES = 65536
NOTES_SECONDS = 24 * 3600


def open_session(
    caller: Caller, user: str | None, context: Document, token_budget: int | None, seconds: float
) -> Caller:
    if not caller.has_bare_key:
        raise Refusal("permission_denied", "A session's token cannot open another session.")
    if len(dumps(context)) > MOST_CONTEXT_BYTES:
        raise Refusal("too_large", f"A session's context is at most {MOST_CONTEXT_BYTES} bytes.")
    session = Session(new_id(), context, token_budget)
    opened = msgspec.structs.replace(
        caller, user=user, session=session, expires_at=time.time() + seconds
    )
    entry = Entry(kind="session", status="success", agent=caller.agent, user=user or "")
    entry.details = {"context": for_log(context).value, "token_budget": token_budget}
    try:
        access.active_agent(snapshot.current(), opened)
        entry.trace_id = session.id
    except Refusal as refusal:
        entry.status, entry.error_code = "denied", refusal.error.code
        raise
    finally:
        journal.append(entry)
    return opened


def notes(caller: Caller) -> Document:
    found: Document = loads(redis_client().get(_notes_key(caller)) or b"{}")
    return found


def change_notes(caller: Caller, changes: Document) -> Document:
    """Sets each note that is named, and removes those that are null."""
    key = _notes_key(caller)

    def merge(batch: Pipeline) -> Document:
        merged = {
            name: note for name, note in (notes(caller) | changes).items() if note is not None
        }
        if len(encoded := dumps(merged)) > MOST_NOTES_BYTES:
            raise Refusal("too_large", f"A session's notes are at most {MOST_NOTES_BYTES} bytes.")
        batch.multi()
        batch.set(key, encoded, ex=NOTES_SECONDS)
        return merged

    merged: Document = redis_client().transaction(merge, key, value_from_callable=True)
    return merged


def _notes_key(caller: Caller) -> str:
    access.active_agent(snapshot.current(), caller)
    if caller.session is None:
        hint = "Open one with POST /api/v1/sessions, and use its token."
        raise Refusal("invalid_request", "Notes belong to a session.", hint=hint)
    return redis_key(f"notes:{caller.session.id}")
