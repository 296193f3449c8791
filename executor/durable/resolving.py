"""Records what really happened to a write that ended unknown, once a person has found out."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from audit import journal
from audit.masking import for_log
from executor import records
from executor.calls import Outcome
from executor.durable import ending, locks
from executor.durable.approvals import TooLate, calls_within
from executor.errors import error
from executor.models import DurableCall
from policies import staff
from reach_core.jsontext import dumps
from reach_core.words import storable


def resolvable_by(user: User) -> QuerySet[DurableCall]:
    """Ops can resolve any call, and a team those of the tools that it edits."""
    if staff.is_staff(user) and user.has_perm("executor.resolve_call"):
        return DurableCall.objects.order_by("created_at")
    return calls_within(user, "change")


def unknown_for(user: User) -> QuerySet[DurableCall]:
    return resolvable_by(user).filter(status="unknown")


def resolve(call_id: str, user: User, *, happened: bool, note: str = "") -> None:
    """The call's own record stays as it is. Replays and readers get the truth from now on."""
    with transaction.atomic():
        row = resolvable_by(user).select_for_update(of=("self",)).get(pk=call_id)
        standing = row.standing()
        if standing.outcome is None or row.status != "unknown":
            raise TooLate(_("This call's outcome is not unknown, or has already been recorded."))
        call, outcome = standing.call, _found(standing.outcome, happened)
        DurableCall.objects.filter(pk=row.pk).update(
            status=outcome.status,
            outcome_json=dumps(outcome),
            idempotency_key=row.idempotency_key if happened else None,
            decided_by=user.username,
            note=storable(note),
            # It is kept, and its key with it, for as long as a call that has just ended.
            ended_at=timezone.now(),
        )
        locks.release(row, call)
        about = {"author": user.username, "happened": happened, "note": for_log(note).value}
        journal.commit(records.entry_about(call, "resolution", outcome.status, **about))
    ending.wake_parent(call)


def _found(unknown: Outcome, happened: bool) -> Outcome:
    outcome = Outcome(attempts=unknown.attempts, finished_at=unknown.finished_at)
    if happened:
        outcome.withheld = "A person confirmed that the write took effect. Its reply was lost."
    else:
        hint = "Nothing was changed. Make the call again if it is still needed."
        message = "A person confirmed that the write did not take effect."
        outcome.error = error("backend_failed", message, hint=hint)
    return outcome
