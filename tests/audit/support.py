"""Records that tests write through the journal, where a real call would take too long."""

from audit import journal
from audit.entries import Entry
from reach_core.keys import new_id
from registry.models import Tool
from tests.support.browser import staff_member
from tests.support.pages import Staff

LOG = "/admin/audit/record/"


def call_entry(**fields):
    call_id = new_id()
    usual = {"kind": "call", "status": "success", "record_id": call_id, "call_id": call_id}
    return Entry(**usual | fields)


def write(entries):
    for entry in entries:
        journal.append(entry)
    journal.drain()


def auditor_of(gateway, *tool_ids):
    rights = [("audit_tool", Tool.objects.get(name=tool_id)) for tool_id in tool_ids]
    return Staff(gateway, staff_member(on_objects=rights))


def trace_url(trace_id):
    return f"{LOG}traces/id/{trace_id}/"
