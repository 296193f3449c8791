"""Records of what staff changed."""

from audit import journal
from audit.entries import Entry
from reach_core.jsontext import Document


def change_entry(
    author: str,
    section: str,
    name: str,
    before: Document | None,
    after: Document | None,
    *,
    agent: str = "",
    tool_ref: int = 0,
) -> Entry:
    """The documents must hold no secret."""
    details = {"author": author, "section": section, "name": name, "before": before, "after": after}
    return Entry(
        kind="config",
        status="created" if before is None else "deleted" if after is None else "changed",
        agent=agent,
        tool_id=name if tool_ref else "",
        tool_ref=tool_ref,
        details=details,
    )


def record_change(
    author: str,
    section: str,
    name: str,
    before: Document | None,
    after: Document | None,
    *,
    agent: str = "",
    tool_ref: int = 0,
) -> None:
    """Call it in the change's own transaction."""
    entry = change_entry(author, section, name, before, after, agent=agent, tool_ref=tool_ref)
    journal.commit(entry)
