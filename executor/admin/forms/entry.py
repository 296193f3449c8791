"""The form for one entry of configuration."""

from contextlib import suppress

import msgspec
from cryptography.fernet import InvalidToken
from django.contrib.auth.models import User
from django.http import QueryDict
from django.utils.translation import gettext as _

from executor.admin.forms.building import node_for
from executor.admin.forms.groups import Group
from executor.admin.forms.inputs import Text
from executor.admin.forms.nodes import Sheet, Slot, label_for
from executor.config.merging import ABSENT, merge
from executor.config.planning import MAPPED_NAME
from executor.config.sections import Section
from reach_core.configured import Configured
from reach_core.jsontext import Document, digest, dumps, reader
from reach_core.keys import seal, unseal
from reach_core.specs import Problem, Spec
from reach_core.words import quote

SEALED_FOR = "console forms"


class Memory(msgspec.Struct):
    """What a form must know between requests. It travels with the form, encrypted."""

    # Who opened which entry, so that it serves no other form.
    scope: str
    # The entry as it was stored when the form was opened, and a digest that covers its secrets.
    opened: Document
    stamp: str
    # What the form's inputs began with, if that was something else.
    start: Document | None = None
    # Secrets that were typed and are not saved yet.
    typed: dict[str, str] = {}


_read_memory = reader(Memory)


class EntryForm:
    def __init__(
        self,
        section: Section,
        spec: type[Spec],
        fields: type[Group],
        user: User,
        row: Configured | None,
    ) -> None:
        self.section, self.spec, self.fields_class = section, spec, fields
        self.user, self.row = user, row
        self.scope = f"{user.pk}/{section}/{row.pk if row else ''}"
        # What the user must read before saving again.
        self.warning = ""

    def open(self, start: Document | None = None) -> None:
        self._bind(self._fresh_memory(start), QueryDict())

    def receive(self, posted: QueryDict) -> None:
        with suppress(InvalidToken):
            sent = _read_memory(unseal(SEALED_FOR, posted.get("_memory", "")))
            if sent.scope == self.scope:
                self._bind(sent, posted)
                return
        self._bind(self._fresh_memory(), posted)
        if self.row:
            self.warning = _("This form had expired. Nothing was saved: check it and save again.")

    @property
    def name(self) -> str:
        return self.row.name if self.row else self.name_input.value or ""

    @property
    def document(self) -> Document:
        named = {self.section.name_key: self.name} if self.section.name_key else {}
        return named | (self.fields.value or {})

    @property
    def faulty(self) -> bool:
        return self.name_input.faulty or self.fields.faulty

    @property
    def sealed_memory(self) -> str:
        return seal(SEALED_FOR, dumps(self.memory))

    def is_stale(self, stored: Configured) -> bool:
        return _stamp(stored) != self.memory.stamp

    def catch_up(self, stored: Configured) -> None:
        """Show this user's edits on top of what someone else has saved since."""
        merged, clashes = merge(self.memory.opened, self.document, stored.document())
        self.row = stored
        self._bind(self._fresh_memory(merged), QueryDict())
        self.warning = _(
            "Someone else changed this while you were editing. Nothing was saved. "
            "The form now has their changes and yours: check it and save again."
        )
        for clash in clashes:
            theirs = None if clash.new is ABSENT else clash.new
            told = _("Someone else has just set this to %(value)s. Saving replaces that.")
            self.fields.warn(clash.path, told % {"value": quote(theirs, 2000)})

    def blame(self, problem: Problem) -> None:
        path = problem.path[2:]
        misnamed = not path and not self.section.name_key and not MAPPED_NAME.fullmatch(self.name)
        if problem.path[:2] != (self.section.name, self.name):
            self.fields.errors.append(str(problem))
        elif misnamed or path == (self.section.name_key,):
            self.name_input.errors.append(problem.message)
        else:
            self.fields.blame(path, problem.message)

    def _fresh_memory(self, start: Document | None = None) -> Memory:
        row = self.row
        return Memory(self.scope, row.document() if row else {}, _stamp(row), start)

    def _bind(self, memory: Memory, posted: QueryDict) -> None:
        self.memory, key = memory, self.section.name_key
        start = dict(memory.opened if memory.start is None else memory.start)
        sheet = Sheet(self.user, posted, node_for, memory.typed)
        name = start.pop(key, None) if key else None
        self.name_input = Text(Slot("name", "_name", stored=name, required=True), sheet)
        self.name_input.label = label_for(key or "name")
        self.fields = self.fields_class(Slot("", "", self.spec, start), sheet, without=key)


def _stamp(row: Configured | None) -> str:
    # Not the row's revision, which a kill switch or a suspension also moves.
    return digest(row.pk, row.spec, row.sealed_secrets) if row else ""
