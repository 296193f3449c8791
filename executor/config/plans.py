"""A change of configuration that has been worked out and not yet saved."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from django.contrib.auth.models import User

from executor.config.sections import Section
from executor.snapshot import Snapshot
from policies import staff
from reach_core.commands import AUTHOR
from reach_core.configured import Configured
from reach_core.jsontext import Document
from reach_core.specs import Path, Problem

# A refusal lists no more than these.
MOST_PROBLEMS = 50

# For each section, documents by name. None removes the entry.
Edits: TypeAlias = dict[str, dict[str, Document | None]]


@dataclass(frozen=True)
class Author:
    name: str
    # None on the command line, where whoever can reach the database can do anything.
    user: User | None = None

    def sees(self, model: type[Configured], names: Iterable[str]) -> list[str]:
        """Those of the names that a message to this author may hold."""
        if self.user is None or staff.may_all(self.user, "view", model):
            return list(names)
        seen = set(staff.permitted(self.user, "view", model).values_list("name", flat=True))
        return [name for name in names if name in seen]


COMMAND_LINE = Author(AUTHOR)


@dataclass(frozen=True)
class Change:
    section: Section
    name: str
    before: Configured | None
    after: Configured | None
    # Where the author gave a secret, and did not keep the stored one.
    entered: frozenset[Path] = frozenset()

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "update"

    @property
    def secret_changed(self) -> bool:
        return bool(self.before and self.after and self.before.secrets() != self.after.secrets())

    def changed_keys(self) -> list[str]:
        if self.before is None or self.after is None:
            return []
        old, new = self.before.document(), self.after.document()
        keys = [key for key in old | new if old.get(key) != new.get(key)]
        return [*keys, "secret"] if self.secret_changed else keys

    def __str__(self) -> str:
        keys = ", ".join(self.changed_keys())
        return f"{self.verb} {self.section}.{self.name}" + (f" ({keys})" if keys else "")


@dataclass(frozen=True)
class Plan:
    author: Author
    before: Snapshot
    after: Snapshot
    changes: list[Change]
    # What ops should know, placed like problems: under the section and the entry's name.
    notes: list[Problem] = field(default_factory=list)

    def visible(self, model: type[Configured]) -> list[str]:
        """The names that the author may see once the plan is saved."""
        rows, stored = self.after.rows[model], self.before.rows[model]
        return [*self.author.sees(model, rows), *(name for name in rows if name not in stored)]
