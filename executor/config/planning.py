"""Validates edits against the whole configuration."""

import re
from collections.abc import Iterator
from typing import Any

from executor import snapshot
from executor.config.checks import CHECKS, REVIEWS
from executor.config.declared import with_declared_tools
from executor.config.plans import MOST_PROBLEMS, Author, Change, Edits, Plan
from executor.config.sections import SECTIONS, Section
from executor.snapshot import Snapshot
from policies.models import Policy
from reach_core.configured import Configured, is_kept, restore_secrets
from reach_core.jsontext import Document, map_strings, well_formed
from reach_core.specs import KEPT, Invalid, Problem, inside
from registry import models
from registry.backends import Backends

# For the sections that map names to entries. The others' specs judge their own names.
MAPPED_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:/@+-]{0,127}")


def plan(edits: Edits, author: Author) -> Plan:
    """Changes nothing. Raises `Invalid`, placed under the section and the entry's name."""
    planned = check(edits, author)
    for review in REVIEWS:
        planned.notes.extend(review(planned))
    return planned


def check(edits: Edits, author: Author) -> Plan:
    """Like `plan`, without the notes that take a look at the whole catalogue."""
    before = snapshot.refresh()
    # Only for new connectors: saving an old one must not undo ops' edits of its tools.
    edits = with_declared_tools(edits, leaving=before.backends.connectors)
    planner = _Planner(before, author)
    for section in SECTIONS.values():
        planner.take(section, edits.get(section.name, {}))
    if planner.problems:
        raise Invalid(planner.problems[:MOST_PROBLEMS])
    after = Snapshot("planned", planner.rows, before.directory.keys, before)
    planned = Plan(author, before, after, planner.changes, planner.notes)
    for refuse_if_wrong in CHECKS:
        refuse_if_wrong(planned)
    return planned


class _Planner:
    def __init__(self, before: Snapshot, author: Author) -> None:
        self.author = author
        self.rows = dict(before.rows)
        self.changes: list[Change] = []
        self.problems: list[Problem] = []
        self.notes: list[Problem] = []
        # Set by a wrong credential or connector: the entries that name it would only repeat that.
        self.blocked = False

    def take(self, section: Section, documents: dict[str, Document | None]) -> None:
        if self.blocked and section.model is not Policy:
            return
        rows = dict(self.rows[section.model])
        backends = Backends(
            self.rows[models.Credential], self.rows[models.Connector], self.author.sees
        )
        for name, document in (dict(self._dependents(section)) | documents).items():
            if len(self.problems) >= MOST_PROBLEMS:
                return
            try:
                with inside(section.name, name):
                    self._edit(section, rows, name, document, backends)
            except Invalid as invalid:
                self.problems += invalid.problems
                self.blocked |= section.model in (models.Credential, models.Connector)
        if any(change.section is section for change in self.changes):
            self.rows[section.model] = rows

    def _edit(
        self,
        section: Section,
        rows: dict[str, Any],
        name: str,
        document: Document | None,
        backends: Backends,
    ) -> None:
        old: Configured | None = rows.get(name)
        if old and not section.holds(old):
            raise Invalid.at((), "Another section already has an entry of this name.")
        if document is None:
            if old:
                self.changes.append(Change(section, name, rows.pop(name), None))
            return
        if section.name_key is None and not MAPPED_NAME.fullmatch(name):
            raise Invalid.at((), "A name is up to 128 letters, digits and marks such as _ . or -.")
        new = _copy(old) if old else section.model(name=name)
        written = restore_secrets(map_strings(document, well_formed), old.secrets() if old else {})
        notes = section.prepare(new, written, backends)
        # Under another type, the same key may hold a setting that everyone can read.
        for path in old.secrets().keys() - new.secrets().keys() if old else ():
            if is_kept(document, path):
                raise Invalid.at(path, "The stored secret cannot be kept: this is no secret now.")
        if old and _content(old) == _content(new):
            return
        if new.spec.count(f'"{KEPT}"') > len(new.secrets()):
            notes.append(f"A secret reads {KEPT} and none is stored. Calls fail until it is set.")
        self.notes += [Problem((section.name, name), note) for note in notes]
        entered = frozenset(path for path in new.secrets() if not is_kept(document, path))
        self.changes.append(Change(section, name, old, new, entered))
        rows[name] = new

    def _dependents(self, section: Section) -> Iterator[tuple[str, Document]]:
        """Stored entries that may name a changed credential or connector, to be judged again."""
        named = (models.Credential, models.Connector)
        changed = [f'"{c.name}"' for c in self.changes if c.before and c.section.model in named]
        for name, row in self.rows[section.model].items() if changed else ():
            if section.holds(row) and any(quoted in row.spec for quoted in changed):
                yield name, row.document()


def _copy(row: Configured) -> Configured:
    """Without what the row has compiled and cached."""
    columns = [field.attname for field in row._meta.concrete_fields]
    return type(row).from_db("default", columns, [getattr(row, column) for column in columns])


def _content(row: Configured) -> tuple[object, ...]:
    return row.spec, row.secrets(), getattr(row, "type", None), getattr(row, "action", None)
