"""A person's decision on a call that waits for one."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from audit import journal
from audit.access import visible_records
from audit.masking import for_log
from audit.models import Record
from executor import dispatch, notices, records, snapshot
from executor.calls import Call, Outcome
from executor.durable import ending
from executor.durable.timing import RENUDGE_SECONDS
from executor.errors import error
from executor.models import DurableCall, State
from policies import staff
from reach_core.jsontext import Document, dumps
from reach_core.words import storable
from registry.models import Tool

MOST_REASON_CHARACTERS = 2000
MOST_STEPS = 100


class NotYours(Exception):
    """This person may see the call, and may not decide on it."""


class TooLate(Exception):
    """The call is no longer in the state that the decision is for."""


class Step(NamedTuple):
    at: datetime
    agent: str
    tool_id: str
    status: str
    # The masked arguments and result, if the approver may approve or audit that tool.
    details: Document | None


def calls_within(user: User, verb: str) -> QuerySet[DurableCall]:
    """The durable calls of the tools on which this person has the right."""
    calls = DurableCall.objects.order_by("created_at")
    if staff.may_all(user, verb, Tool):
        return calls
    return calls.filter(tool_ref__in=staff.permitted(user, verb, Tool).values("pk"))


def waiting_for(user: User) -> QuerySet[DurableCall]:
    return calls_within(user, "approve").filter(state=State.AWAITING_APPROVAL)


def trace_so_far(row: DurableCall, user: User) -> list[Step]:
    """The latest calls that have ended in its trace, oldest first."""
    ended = Record.objects.filter(trace_id=row.trace_id, kind="call")
    latest = list(ended.order_by("-at")[:MOST_STEPS])
    tools = staff.permitted(user, "approve", Tool).filter(pk__in={r.tool_ref for r in latest})
    approvable = set(tools.values_list("pk", flat=True))
    audited = visible_records(user).filter(pk__in=[record.pk for record in latest])
    auditable = set(audited.values_list("pk", flat=True))

    def details(record: Record) -> Document | None:
        if record.tool_ref not in approvable and record.pk not in auditable:
            return None
        return {name: record.details.get(name) for name in ("arguments", "result", "error")}

    return [Step(r.at, r.agent, r.tool_id, r.status, details(r)) for r in reversed(latest)]


def announce(call: Call) -> None:
    """In the transaction that files the call. Its arguments are shown only to those who log in."""
    caller, tool = call.caller, Tool.objects.filter(pk=call.tool_ref).first()
    approvers = staff.approvers(tool) if tool and settings.REACH_SMTP_URL else ()
    who = f"{caller.agent}, for {caller.user}," if caller.user else caller.agent
    about = {
        "call_id": call.id,
        "trace_id": call.trace_id,
        "tool_id": call.tool_id,
        "agent": caller.agent,
        "user": caller.user,
        "expires_at": expiry(call).isoformat(timespec="seconds"),
    }
    notices.notify(
        "approval.requested",
        f"{who} needs approval to call {call.tool_id}.",
        about,
        f"/admin/executor/approval/{call.id}/change/",
        (each.email for each in approvers if not staff.is_party_to(each, caller)),
    )


def expiry(call: Call) -> datetime:
    return datetime.fromtimestamp(call.deadline, UTC)


def obstacle(call: Call, user: User) -> Exception | None:
    """Why this person cannot approve a waiting call. They can still reject it."""
    tool = snapshot.current().tools.get(call.tool_id)
    if staff.is_party_to(user, call.caller):
        return NotYours(_("This call was made for you, so someone else must approve it."))
    if time.time() >= call.deadline:
        return TooLate(_("This call has expired."))
    if tool is None or (tool.row.pk, tool.version) != (call.tool_ref, call.tool_version):
        return TooLate(_("The tool has changed since approval was asked. Reject this call."))
    return None


def approve(call_id: str, user: User, reason: str = "") -> None:
    """The call is queued. Its worker checks the tool's version and the rules once more."""
    config = snapshot.refresh()
    with transaction.atomic():
        row, call = _take(call_id, user, "approved", reason)
        if refusal := obstacle(call, user):
            raise refusal
        call.held_until = time.time()
        call.deadline = call.held_until + config.tools[call.tool_id].timeout_seconds
        DurableCall.objects.filter(pk=row.pk).update(
            state=State.QUEUED,
            call_json=dumps(call),
            due_at=time.time() + RENUDGE_SECONDS,
            approval_key=None,
            decided_by=user.username,
            note=storable(reason),
        )
    dispatch.wake(row.pk, row.queue)


def reject(call_id: str, user: User, reason: str = "") -> None:
    message = f"An approver rejected the call: {reason}" if reason else "An approver rejected it."
    outcome = Outcome(error=error("rejected", message, details={"reason": reason}))
    with transaction.atomic():
        row, call = _take(call_id, user, "rejected", reason)
        decided = {"decided_by": user.username, "note": storable(reason)}
        ending.end(row, call, outcome, State.AWAITING_APPROVAL, **decided)


def _take(call_id: str, user: User, verdict: str, reason: str) -> tuple[DurableCall, Call]:
    """Holds the row until the commit, so of all who click at once only the first decides."""
    row = calls_within(user, "approve").select_for_update(of=("self",)).get(pk=call_id)
    if row.state != State.AWAITING_APPROVAL:
        raise TooLate(
            _("%(name)s has already decided on this call.") % {"name": row.decided_by}
            if row.decided_by
            else _("This call is not waiting for approval.")
        )
    call = row.call()
    about = {"author": user.username, "reason": for_log(reason).value, "version": call.tool_version}
    journal.commit(records.entry_about(call, "approval", verdict, **about))
    return row, call
