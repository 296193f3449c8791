"""Takes a submitted form through `executor.config`, and reports what happened."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import filterfalse
from typing import TypeAlias

from django.contrib import messages
from django.http import HttpRequest
from django.utils.translation import gettext as _

from audit.changes import record_change
from executor import snapshot
from executor.admin.forms.entry import EntryForm
from executor.admin.pages import author_of
from executor.config.advice import is_advice
from executor.config.applying import store
from executor.config.planning import plan
from executor.config.plans import Edits, Plan
from executor.config.whatif import WhatIf, what_if
from executor.probing import Probe, probe
from reach_core.jsontext import digest
from reach_core.specs import Invalid, Problem
from reach_core.stores import release_database
from registry.connectors.base import Connection
from registry.versions import changing_configuration, current_version

ConnectionOf: TypeAlias = Callable[[snapshot.Snapshot, str], Connection]


class Unconfirmed(Exception):
    """Recorded calls would end otherwise, and the author has not seen that yet."""

    def __init__(self, effects: WhatIf, token: str) -> None:
        self.effects, self.token = effects, token


def save(request: HttpRequest, form: EntryForm) -> Plan | None:
    """None if nothing was saved, and then the form says why. Raises `Unconfirmed`."""
    planned = _plan(request, form)
    if planned is None or not planned.changes:
        return planned
    _require_confirmation(request, planned)
    saved = None
    # Asked again under the lock, since two people may press Save at once.
    with _blaming(form), changing_configuration():
        if _is_current(form):
            still_holds = planned.before.version == current_version()
            saved = store(planned if still_holds else plan(_edits(form), planned.author))
    snapshot.refresh()
    return saved


def test_connection(request: HttpRequest, form: EntryForm, of: ConnectionOf) -> Probe | None:
    """Probe what the form now says, if its user could save that."""
    if (planned := _plan(request, form)) is None:
        return None
    for change in planned.changes:
        # A credential goes to an address that no saved change will show.
        if change.after and (change.section, change.name) == (form.section, form.name):
            tested = change.after.document()
            record_change(planned.author.name, "connection tests", form.name, None, tested)
    release_database()
    return probe(of(planned.after, form.name))


def tell_notes(request: HttpRequest, planned: Plan, own: tuple[str, str]) -> None:
    # The tool's page gives the advice.
    for note in filterfalse(is_advice, planned.notes):
        path = note.path[2:] if note.path[:2] == own else note.path
        messages.warning(request, str(Problem(path, note.message)))


def _plan(request: HttpRequest, form: EntryForm) -> Plan | None:
    if not form.name:
        form.name_input.errors.append(_("This is required."))
    if not (form.faulty or form.warning) and _is_current(form):
        with _blaming(form):
            return plan(_edits(form), author_of(request))
    return None


def _edits(form: EntryForm) -> Edits:
    return {form.section.name: {form.name: form.document}}


@contextmanager
def _blaming(form: EntryForm) -> Iterator[None]:
    try:
        yield
    except Invalid as invalid:
        for problem in invalid.problems:
            form.blame(problem)


def _is_current(form: EntryForm) -> bool:
    """Whether saving would replace only what the form's user has seen."""
    stored = form.section.model._default_manager.filter(name=form.name).first()
    if form.row is None:
        if stored:
            form.name_input.errors.append(_("This name is taken."))
        return stored is None
    if stored is None or stored.pk != form.row.pk:
        form.warning = _("Someone else has just deleted this. Nothing was saved.")
        return False
    if form.is_stale(stored):
        form.catch_up(stored)
        return False
    return True


def _require_confirmation(request: HttpRequest, planned: Plan) -> None:
    # The token names the change, so that one edited after the preview is previewed again.
    token = digest([change.after and change.after.spec for change in planned.changes])
    if request.POST.get("_confirm") != token:
        effects = what_if(planned)
        if effects.changed or effects.unjudged:
            raise Unconfirmed(effects, token)
