"""The parts of a form that hold one value."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from executor.admin.forms.nodes import Node, Sheet, Slot, as_submitted
from reach_core import yamltext
from reach_core.jsontext import Json, as_text, parse
from reach_core.specs import KEPT

# Keys whose text may run to several lines. Source is shown in a fixed-width font.
PROSE = ("description", "summary")
SOURCE = ("query", "body", "result", "when", "lock", "stdin", "descriptor_set", "ca", "certificate")
# A blank input leaves its key out. These say that the key is there, and empty.
EMPTY_TEXT, EMPTY_LIST = '""', "[]"


class Text(Node):
    template = "console/forms/text.html"

    def read(self) -> Json:
        stored = self.slot.stored
        shown = "" if stored is None else as_submitted(self.show(stored))
        self.text = as_submitted(self.sheet.posted.get(self.name, shown))
        if self.text == shown:
            return stored
        try:
            return self.parse(self.text) if self.text.strip() else None
        except ValueError as error:
            self.errors.append(_("This cannot be read: %(reason)s.") % {"reason": error})
            return stored

    def show(self, value: Json) -> str:
        return EMPTY_TEXT if value == "" and self.slot.default != "" else as_text(value)

    def parse(self, text: str) -> Json:
        if text.strip() == EMPTY_TEXT and self.slot.key not in SOURCE:
            return ""
        # A prefix may end in a space.
        return text if self.slot.key == "prefix" else text.strip()

    @property
    def placeholder(self) -> str:
        return self.show(self.slot.default) if self.slot.default not in (None, [], {}) else ""

    @property
    def multiline(self) -> bool:
        return "\n" in self.text or self.slot.key in PROSE + SOURCE

    @property
    def monospaced(self) -> bool:
        return self.slot.key in SOURCE


class Number(Text):
    def parse(self, text: str) -> Json:
        try:
            return parse(text)
        except ValueError:
            raise ValueError(_("it is not a number")) from None


class Lines(Text):
    template = "console/forms/lines.html"

    def show(self, value: Json) -> str:
        items = value if isinstance(value, list) else [value]
        # Where the default is empty too, a blank says it better.
        return "\n".join(map(as_text, items)) or ("" if self.slot.default == [] else EMPTY_LIST)

    def parse(self, text: str) -> Json:
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        return [] if lines == [EMPTY_LIST] else lines


class Code(Text):
    """Any value at all, as YAML or JSON."""

    template = "console/forms/code.html"
    bulky = True

    def show(self, value: Json) -> str:
        return yamltext.write(value)

    def parse(self, text: str) -> Json:
        return yamltext.read_document(text)


class Choice(Text):
    template = "console/forms/choice.html"

    def __init__(
        self,
        slot: Slot,
        sheet: Sheet,
        options: Sequence[Json],
        blank: str = "",
        decides: bool = False,
    ) -> None:
        self._values = {as_text(option): option for option in options}
        # Whether the rest of the form depends on it.
        self.decides = decides
        super().__init__(slot, sheet)
        default = (
            _("Default (%(value)s)") % {"value": self.placeholder} if self.placeholder else "—"
        )
        self.labels = {"": blank or default} | {text: text for text in self._values}
        self.labels.setdefault(self.text, self.text)

    @property
    def options(self) -> list[tuple[str, str]]:
        # A template would take `labels.items` for an option named "items".
        return list(self.labels.items())

    def parse(self, text: str) -> Json:
        return self._values.get(text, text)


class Ticks(Node):
    """Several of a few known values."""

    template = "console/forms/ticks.html"

    def __init__(self, slot: Slot, sheet: Sheet, options: Sequence[str]) -> None:
        self.options = options
        super().__init__(slot, sheet)

    def read(self) -> Json:
        shown = self.slot.stored or self.slot.default or []
        posted = self.sheet.posted.getlist(self.name, shown)
        self.ticked = [option for option in posted if option]
        return self.slot.stored if set(self.ticked) == set(shown) else self.ticked or self._none()

    def _none(self) -> Json:
        # Leaving the key out would bring the default back, which is the opposite of no ticks.
        return [] if self.slot.default else None


class Flag(Node):
    template = "console/forms/flag.html"

    def read(self) -> Json:
        stored = self.slot.stored
        shown = bool(self.slot.default if stored is None else stored)
        self.ticked = bool(self.sheet.posted.get(self.name, shown))
        return stored if self.ticked == shown else self.ticked


class Pairs(Node):
    """A mapping of text to text, as rows."""

    template = "console/forms/pairs.html"
    bulky = True

    def read(self) -> Json:
        posted, shown = self.sheet.posted, list((self.slot.stored or {}).items())
        keys, values = posted.getlist(f"{self.name}.key"), posted.getlist(f"{self.name}.value")
        rows = [(key.strip(), value.strip()) for key, value in zip(keys, values, strict=False)]
        filled = [row for row in rows if any(row)] if keys else shown
        self.rows = [*filled, ("", "")]
        if filled == shown:
            return self.slot.stored
        mapping = dict(filled)
        if "" in mapping:
            self.errors.append(_("Each value needs a key."))
        elif len(mapping) < len(filled):
            self.errors.append(_("A key appears twice."))
        return mapping or None


class Secret(Node):
    """Write-only: its template is told whether there is a value, and never which."""

    template = "console/forms/secret.html"

    def read(self) -> Json:
        posted, typed = self.sheet.posted, self.sheet.typed
        self.removed = bool(posted.get(f"{self.name}.remove"))
        # Its input has a name of its own, since another type may have a plain field with this key.
        if text := as_submitted(posted.get(f"{self.name}.secret", "")).strip():
            typed[self.name], self.removed = text, False
        if self.removed:
            typed.pop(self.name, None)
            return None
        return typed.get(self.name, self.slot.stored)

    @property
    def placeholder(self) -> str:
        if self.value is None:
            return ""
        if self.value == KEPT:
            return _("Stored. Leave blank to keep it.")
        return _("Entered, and not saved yet. Leave blank to use it.")

    @property
    def multiline(self) -> bool:
        return "PEM" in self.slot.help
