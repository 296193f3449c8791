"""What ops can do to a running workflow."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from audit import journal
from executor import records
from executor.durable import resolving
from executor.durable.approvals import NotYours, TooLate
from executor.models import DurableCall
from executor.workflows import engine
from executor.workflows.progress import Step


def steerable_by(user: User) -> QuerySet[DurableCall]:
    return resolving.resolvable_by(user).filter(workflowrun__isnull=False)


def steer(call_id: str, user: User, verb: str, name: str = "") -> None:
    if verb == "cancel":
        cancel(call_id, user)
    else:
        {"resume": resume, "retry": retry}[verb](call_id, user, name)


def resume(call_id: str, user: User, name: str = "") -> None:
    """Go on past a paused step: a write in doubt did happen, and a failed step is skipped."""
    with _steering(call_id, user) as move:
        name, step = _paused_step(move, name)
        if step.is_in_doubt:
            _resolve(step, user, happened=True)
        step.status, step.error = "success" if step.is_in_doubt else "skipped", None
        _record(move, user, "resume", name)


def retry(call_id: str, user: User, name: str = "") -> None:
    """Make a paused step again. For a write in doubt, this says that it did not happen."""
    with _steering(call_id, user) as move:
        name, step = _paused_step(move, name)
        if step.is_in_doubt:
            _resolve(step, user, happened=False)
        else:
            step.generation += 1
        step.status, step.error, step.failures = "due", None, 0
        _record(move, user, "retry", name)


def cancel(call_id: str, user: User) -> None:
    with _steering(call_id, user) as move:
        move.progress.stopping = "cancelled"
        _record(move, user, "cancel")


@contextmanager
def _steering(call_id: str, user: User) -> Iterator[engine.Move]:
    """Raises DoesNotExist for a workflow that is not this user's to steer."""
    steerable_by(user).get(pk=call_id)
    with engine.moving(call_id) as move:
        if move is None:
            raise TooLate(_("This workflow has ended."))
        yield move


def _record(move: engine.Move, user: User, verb: str, step: str = "") -> None:
    about = {"author": user.username, "step": step}
    journal.commit(records.entry_about(move.call, "steering", verb, **about))


def _paused_step(move: engine.Move, name: str) -> tuple[str, Step]:
    """Without a name, the only one that is paused."""
    move.collect()
    steps = move.progress.steps.items()
    paused = [(key, step) for key, step in steps if step.status == "paused" and name in ("", key)]
    if len(paused) != 1:
        raise TooLate(
            _("Several steps are paused: name one.") if paused else _("No such step is paused.")
        )
    return paused[0]


def _resolve(step: Step, user: User, *, happened: bool) -> None:
    if resolving.resolvable_by(user).filter(pk=step.call_id).exists():
        resolving.resolve(step.call_id, user, happened=happened)
    elif DurableCall.objects.filter(pk=step.call_id).exists():
        raise NotYours(_("Only those who edit the step's tool may say what happened to it."))
