"""Saves edits: all or nothing, with an audit record for each entry that changes."""

from itertools import groupby

from audit import journal
from audit.changes import change_entry
from audit.entries import Entry
from executor import snapshot
from executor.config.planning import plan
from executor.config.plans import Author, Change, Edits, Plan
from executor.config.sections import Section
from policies import staff
from policies.models import Agent
from registry.models import Tool
from registry.versions import changing_configuration

ROWS_AT_A_TIME = 500


def apply(edits: Edits, author: Author) -> Plan:
    """Raises `Invalid`. Once it has committed, every process uses the new configuration."""
    with changing_configuration():
        planned = store(plan(edits, author))
    snapshot.refresh()
    return planned


def store(planned: Plan) -> Plan:
    """Only within `changing_configuration`, for a plan made from the current version."""
    for section, changes in groupby(planned.changes, lambda change: change.section):
        _save(section, list(changes), planned.author)
    return planned


def _save(section: Section, changes: list[Change], author: Author) -> None:
    table = section.model._default_manager
    created = [change.after for change in changes if change.after and not change.before]
    deleted = [change.before for change in changes if change.before and not change.after]
    table.bulk_create(created, ROWS_AT_A_TIME)
    for change in changes:
        if change.before and change.after:
            change.after.save()
    journal.commit(*(_entry(change, author) for change in changes))
    if author.user:
        for row in created:
            staff.give_to_creator(author.user, row)
    for row in deleted:
        staff.forget_rights_on(row)
    # The rows themselves belong to a snapshot that calls may still be using.
    table.filter(pk__in=[row.pk for row in deleted]).delete()


def _entry(change: Change, author: Author) -> Entry:
    before, after = (row.document() if row else None for row in (change.before, change.after))
    row = change.after or change.before
    assert row is not None
    if after and change.secret_changed:
        after["secret"] = "changed"
    return change_entry(
        author.name,
        change.section.name,
        change.name,
        before,
        after,
        agent=row.name if isinstance(row, Agent) else "",
        tool_ref=row.pk if isinstance(row, Tool) else 0,
    )
