"""A record in words: one line for a list, and everything for its page or its step of a trace."""

import time
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from audit import diffs, wording
from audit.filters import about_call
from audit.models import Record
from audit.traces import steps
from reach_core.jsontext import Document, as_text
from reach_core.words import shorten

MOST_RELATED = 200
# The details of a call that its page has a place for. Any others are shown as they are.
PLACED = {
    *("source", "action", "arguments", "arguments_masked", "arguments_hash", "decision", "rules"),
    *("result", "result_bytes", "removed_fields", "attempts", "timings", "error", "withheld"),
    *("injected", "called_by", "step", "if_enforced", "session"),
}


def author(record: Record) -> str:
    """The member of staff whose act it records."""
    details = record.details
    return as_text(details.get("author") or details.get("by") or details.get("staff") or "")


def in_a_sentence(record: Record) -> str:
    """For the kinds of record that one sentence tells in full."""
    details = record.details
    if record.kind == "overload":
        return _("Requests turned away within a second: %s") % details.get("requests")
    if record.kind == "callback":
        status = wording.status_name(record.status)
        return _("After the call had ended, the backend reported: %s") % status
    if record.kind == "steering" and record.status in wording.STEERING:
        return wording.STEERING[record.status] % {"step": details.get("step")}
    return ""


def headline(record: Record) -> Document:
    details = record.details
    if record.kind == "config":
        subject, note = f"{details.get('section')}: {details.get('name')}", ""
    elif sentence := in_a_sentence(record):
        subject, note = record.tool_id, sentence
    else:
        error = details.get("error")
        said = error.get("message") if isinstance(error, dict) else None
        notes = (said, *map(details.get, ("message", "reason", "note", "arguments")))
        subject, note = record.tool_id, next(filter(None, notes), "")
    return {"subject": subject, "note": shorten(as_text(note), 160), "author": author(record)}


def described(record: Record, visible: QuerySet[Record]) -> dict[str, Any]:
    related = []
    if record.call_id:
        about = visible.filter(about_call(record.call_id)).exclude(seq=record.seq)
        related = list(about.order_by("seq")[:MOST_RELATED])
    details = record.details
    context = {
        "record": record,
        "details": details,
        "headline": headline(record),
        "related": [(other, headline(other)) for other in related],
        "hash": bytes(record.hash).hex(),
        "rest": {name: value for name, value in details.items() if name != "message"},
    }
    if record.kind == "config":
        changes = diffs.side_by_side(details.get("before"), details.get("after"))
        return context | {"changes": changes, "rest": None}
    if sentence := in_a_sentence(record):
        return context | {"sentence": sentence, "rest": None}
    if record.kind in steps.LEADING_KINDS:
        step = steps.step([record, *related], time.time() * 1000)
        rest = {name: value for name, value in details.items() if name not in PLACED}
        spent = [(kind, wording.PHASES[kind], ms) for kind, ms in step.spent().items()]
        return context | {"step": step, "spent": spent, "rest": rest}
    return context
