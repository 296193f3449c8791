"""Each record's keyed hash covers its own content and the hash of the record before it."""

import hmac
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.db import connection

from audit.entries import Entry
from audit.models import ChainHead, Record
from reach_core import keys
from reach_core.jsontext import dumps
from reach_core.words import storable

KEY_PURPOSE = "audit chain"
# The hashed columns with their types in Postgres, in the order of hashing.
CONTENT = {
    "seq": "bigint",
    "record_id": "uuid",
    "kind": "text",
    "at": "timestamptz",
    "call_id": "text",
    "trace_id": "text",
    "parent_id": "text",
    "agent": "text",
    "user": "text",
    "tool_id": "text",
    "tool_ref": "bigint",
    "status": "text",
    "error_code": "text",
    "duration_ms": "bigint",
    "body": "text",
    "key_name": "text",
}


def link(key: bytes, previous_hash: bytes, content: Sequence[Any]) -> bytes:
    return hmac.digest(key, previous_hash + dumps(content), "sha256")


def indexable(name: str) -> str:
    """Postgres refuses a long value in an index, and one refusal would stop the whole journal."""
    return storable(name[:512])


def locked_head() -> ChainHead:
    """Until the transaction ends, nobody else can extend the chain."""
    return ChainHead.objects.select_for_update().get_or_create(pk=1)[0]


def extend(head: ChainHead, entries: Sequence[Entry]) -> list[Entry]:
    """Store the entries that are not stored yet, and return them. The caller has locked `head`."""
    fresh = _not_stored(entries)
    key_name, key = keys.current(KEY_PURPOSE)
    columns = ", ".join(f'"{column}"' for column in (*CONTENT, "hash"))
    statement = f"COPY {Record._meta.db_table} ({columns}) FROM STDIN (FORMAT BINARY)"
    seq, last_hash = head.seq, bytes(head.hash)
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(statement) as copy,
    ):
        copy.set_types([*CONTENT.values(), "bytea"])
        for entry in fresh:
            seq += 1
            content = _content(seq, entry, key_name)
            last_hash = link(key, last_hash, content)
            copy.write_row((*content, last_hash))
    head.seq, head.hash = seq, last_hash
    head.save()
    return fresh


def _not_stored(entries: Sequence[Entry]) -> list[Entry]:
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry.record_id, entry)
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT record_id FROM {Record._meta.db_table} WHERE record_id = ANY(%s::uuid[])",
            ["{" + ",".join(first) + "}"],
        )
        stored = {record_id.hex for (record_id,) in cursor}
    return [entry for record_id, entry in first.items() if record_id not in stored]


def _content(seq: int, entry: Entry, key_name: str) -> tuple[Any, ...]:
    return (
        seq,
        UUID(entry.record_id),
        entry.kind,
        datetime.fromtimestamp(entry.at, UTC),
        entry.call_id,
        indexable(entry.trace_id),
        entry.parent_id,
        indexable(entry.agent),
        indexable(entry.user),
        indexable(entry.tool_id),
        entry.tool_ref,
        entry.status,
        entry.error_code,
        entry.duration_ms,
        dumps(entry.details).decode(),
        key_name,
    )
