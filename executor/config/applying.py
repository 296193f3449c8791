"""Saves edits: all or nothing, with an audit record for each entry that changes."""

from audit.changes import record_change
from executor import snapshot
from executor.config.planning import plan
from executor.config.plans import Author, Change, Edits, Plan
from policies import staff
from policies.models import Agent
from registry.models import Tool
from registry.versions import changing_configuration


def apply(edits: Edits, author: Author) -> Plan:
    """Raises `Invalid`. Once it has committed, every process uses the new configuration."""
    with changing_configuration():
        planned = plan(edits, author)
        for change in planned.changes:
            _save(change, author)
    snapshot.refresh()
    return planned


def _save(change: Change, author: Author) -> None:
    before, after = (row.document() if row else None for row in (change.before, change.after))
    if change.after:
        change.after.save()
    row = change.after or change.before
    assert row is not None
    if after and change.secret_changed:
        after["secret"] = "changed"
    record_change(
        author.name,
        change.section.name,
        change.name,
        before,
        after,
        agent=row.name if isinstance(row, Agent) else "",
        tool_ref=row.pk if isinstance(row, Tool) else 0,
    )
    if change.before is None and author.user:
        staff.give_to_creator(author.user, row)
    if change.after is None:
        staff.forget_rights_on(row)
        # The row itself belongs to a snapshot that calls may still be using.
        change.section.model._default_manager.filter(pk=row.pk).delete()
