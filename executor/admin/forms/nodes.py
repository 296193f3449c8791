"""What every part of a form has: a place in the document, a value and its errors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from django.contrib.auth.models import User
from django.http import QueryDict
from django.utils.text import capfirst
from django.utils.translation import gettext

from reach_core.jsontext import Json
from reach_core.specs import Path, Problem

SPELLINGS = {
    **{word: word.upper() for word in ("url", "tls", "dsn", "id", "ca", "sql", "api")},
    "auth": "credential",
    "env": "variable",
}


@dataclass(frozen=True)
class Slot:
    """A key of a spec, with what the document holds there. None stands for a key left out."""

    key: str
    # The name of its input: the keys above it, joined by dots.
    name: str
    annotation: Any = None
    stored: Json = None
    default: Json = None
    help: str = ""
    required: bool = False


@dataclass
class Sheet:
    """What the parts of one form share."""

    user: User
    posted: QueryDict
    build: Callable[[Slot, "Sheet"], "Node"]
    # Secrets that were typed and are not saved yet, by the name of their input.
    typed: dict[str, str] = field(default_factory=dict)

    def pressed(self, button: str, name: str) -> bool:
        return self.posted.get(button) == name


class Node:
    """A part that was left as it was shown yields the stored value itself, so nothing is lost."""

    template: ClassVar[str]
    # Seldom needed, so it is folded away while it is empty.
    bulky: ClassVar[bool] = False

    def __init__(self, slot: Slot, sheet: Sheet) -> None:
        self.slot, self.sheet = slot, sheet
        self.name = slot.name
        self.label = label_for(slot.key)
        self.help = gettext(slot.help) if slot.help else ""
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.children: Sequence[Node] = ()
        self.value: Json = self.read()

    def read(self) -> Json:
        raise NotImplementedError

    def child_at(self, step: str | int) -> "Node | None":
        return next((child for child in self.children if child.slot.key == step), None)

    def locate(self, path: Path) -> tuple["Node", Path]:
        """The innermost part that a path leads to, and the rest of the path."""
        child = self.child_at(path[0]) if path else None
        return child.locate(path[1:]) if child else (self, path)

    def blame(self, path: Path, message: str) -> None:
        node, rest = self.locate(path)
        node.errors.append(str(Problem(rest, message)))

    def warn(self, path: Path, message: str) -> None:
        node, rest = self.locate(path)
        node.warnings.append(str(Problem(rest, message)))

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def faulty(self) -> bool:
        return any(node.errors for node in self.walk())

    @property
    def in_use(self) -> bool:
        is_noted = any(node.errors or node.warnings for node in self.walk())
        return self.value is not None or is_noted or self.sheet.pressed("_add", self.name)


def label_for(key: str) -> str:
    return gettext(untranslated_label(key)) if key else ""


def untranslated_label(key: str) -> str:
    return str(capfirst(" ".join(SPELLINGS.get(word, word) for word in key.split("_"))))


def as_submitted(text: str) -> str:
    """Text as it comes back from a browser, with the line ends that we store."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def fits_a_line(value: Json) -> bool:
    return isinstance(value, str) and value.isprintable() and value == value.strip()
