"""What an import is asked to do, and what it did."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

from executor.config.merging import ABSENT, Difference
from executor.config.plans import Author
from reach_core.jsontext import Document
from reach_core.words import place, quote
from registry.importers.base import Skipped

# deleted: ops removed its tool after an earlier import. vanished: the source no longer has it.
State = Literal["new", "changed", "unchanged", "deleted", "vanished"]

MOST_DIFFERENCES_SHOWN = 12


@dataclass(frozen=True)
class ImportOrder:
    connector: str
    # What ops say of the connector now: its type at least. It is laid over what is stored.
    settings: Document
    author: Author
    # Tool ids or operations, with * wildcards. None is all, but for what ops have deleted.
    only: Collection[str] | None = None
    # Give up ops' edits to whatever the source has a value for.
    overwrite: bool = False
    # Delete the tools of operations that have vanished.
    prune: bool = False


@dataclass
class Item:
    tool_id: str
    operation: str
    state: State
    # The tool as the source has it, and with ops' edits. None if it has vanished.
    offered: Document | None = None
    merged: Document | None = None
    differences: list[Difference] = field(default_factory=list)
    # The source's changes that ops' edits stand in the way of.
    declined: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    chosen: bool = False
    # Filled in once it has been validated.
    action: str = ""

    def details(self) -> list[str]:
        told = [*map(str, self.differences), *map(_declined, self.declined)]
        if (more := len(told) - MOST_DIFFERENCES_SHOWN) > 0:
            told[MOST_DIFFERENCES_SHOWN:] = [f"and {more} more"]
        return told + self.notes


@dataclass
class Report:
    items: list[Item]
    skipped: list[Skipped]
    notes: list[str]
    advice: list[str] = field(default_factory=list)
    # Where the tools' calls go, if the source had a say in that.
    address: str = ""
    # What happens to the connector, such as: create connectors.orders.
    connector_change: str = ""

    def lines(self) -> Iterator[str]:
        if self.connector_change:
            yield self.connector_change + (f", calling {self.address}" if self.address else "")
        for item in self.items:
            if heading := _heading(item):
                yield heading
                yield from (f"    {detail}" for detail in item.details())
        yield from (f"skipped {each.operation}: {each.reason}" for each in self.skipped)
        yield from (f"note: {note}" for note in (*self.advice, *self.notes))
        yield ", ".join(f"{count} {word}" for word, count in self.counts().items()) + "."

    def counts(self) -> dict[str, int]:
        states = Counter(item.state for item in self.items if item.chosen)
        return {
            "created": states["new"] + states["deleted"],
            "updated": states["changed"],
            "unchanged": states["unchanged"],
            "deleted": states["vanished"],
            "skipped": len(self.skipped),
        }


def _heading(item: Item) -> str:
    named = f"tools.{item.tool_id} ({item.operation})"
    if not item.chosen:
        return {
            "deleted": f"left out {named}: it was deleted here. --only brings it back.",
            "vanished": f"vanished {named}: the source no longer has it. --prune deletes it.",
        }.get(item.state, "")
    if item.state == "unchanged":
        return f"keep {named}" if item.declined else ""
    verb = {"changed": "update", "vanished": "delete"}.get(item.state, "create")
    return f"{verb} {named}"


def _declined(change: Difference) -> str:
    theirs = "none" if change.new is ABSENT else quote(change.new, 120)
    return f"{place(change.path)}: your edit is kept; the source has {theirs}"
