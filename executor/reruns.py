"""Runs a recorded read again, as the same caller, under today's policy."""

import time

from django.utils.translation import gettext as _

from audit import journal
from audit.entries import Entry
from audit.models import Record
from executor import access, envelopes, pipeline, records, replies, results, snapshot
from executor.calls import Ask, Standing
from executor.snapshot import Snapshot
from policies.callers import Caller, Session
from reach_core.keys import new_id
from reach_core.stores import release_database

SOURCE = "rerun"
WAIT_SECONDS = 30


class NotRepeatable(Exception):
    """Its text tells the auditor why."""


def run_again(record: Record, author: str) -> Entry:
    """The new call as the log will hold it, masked. A call that is still open has no details."""
    caller, ask = _as_before(snapshot.current(), record)
    asked = Entry(
        kind="rerun",
        call_id=ask.call_id,
        trace_id=ask.default_trace_id,
        agent=record.agent,
        user=record.user,
        tool_id=record.tool_id,
        tool_ref=record.tool_ref,
        details={"author": author, "original_call_id": record.call_id},
    )
    # Who asked is on record before anything runs.
    journal.commit(asked)
    release_database()
    with replies.expecting(ask.call_id) as reply:
        standing = pipeline.start(caller, ask, reply, WAIT_SECONDS)
        return _logged(results.settled(standing, reply, time.time() + WAIT_SECONDS))


def _as_before(config: Snapshot, record: Record) -> tuple[Caller, Ask]:
    details, tool = record.details, config.tools.get(record.tool_id)
    agent, session = config.directory.agents.get(record.agent), details.get("session")
    if record.kind != "call" or details.get("action") != "read":
        raise NotRepeatable(_("Only a read can be run again."))
    if details["arguments_masked"] or (session and session["masked"]):
        raise NotRepeatable(_("Its arguments were masked, so the log cannot repeat them."))
    if tool is None or tool.row.pk != record.tool_ref or agent is None:
        raise NotRepeatable(_("Its tool or its agent has been removed."))
    if tool.action != "read":
        raise NotRepeatable(_("Its tool is no longer a read."))
    arguments = details["arguments"]
    if isinstance(arguments, dict):
        injected = details.get("injected", ())
        arguments = {name: value for name, value in arguments.items() if name not in injected}
    # A session and a trace of its own: it spends no budget of the first, and is no part of it.
    trace_id = new_id()
    caller = Caller(
        agent.name,
        agent.pk,
        record.user or None,
        session=Session(trace_id, session["context"]) if session else None,
        called_by=tuple(details.get("called_by", ())),
    )
    ask = Ask(tool_id=tool.tool_id, arguments=arguments, source=SOURCE, default_trace_id=trace_id)
    if (
        agent.suspended_reason
        or access.decide(config, pipeline.receive(caller, ask), tool).approval
    ):
        raise NotRepeatable(_("Today it would wait for a person, so it was not run."))
    return caller, ask


def _logged(standing: Standing) -> Entry:
    call, outcome = standing.call, standing.outcome
    if outcome is None:
        return records.entry_about(call, "wait", standing.status)
    return records.final_entry(call, envelopes.visible(call, outcome, just_decided=True)[1])
