"""What is handed to the journal, to become a record."""

import time

import msgspec

from reach_core.jsontext import Document, reader
from reach_core.keys import new_id


class Entry(msgspec.Struct, kw_only=True, omit_defaults=True):
    kind: str
    # Entries with one id make one record. A call's final entry uses the call's id.
    record_id: str = msgspec.field(default_factory=new_id)
    at: float = msgspec.field(default_factory=time.time)
    call_id: str = ""
    trace_id: str = ""
    parent_id: str = ""
    agent: str = ""
    user: str = ""
    tool_id: str = ""
    tool_ref: int = 0
    status: str = ""
    error_code: str = ""
    duration_ms: int = 0
    # Stored as given: pass what agents and backends wrote through `masking.for_log` first.
    details: Document = {}


read_entry = reader(Entry)
