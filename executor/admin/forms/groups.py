"""The parts of a form that hold other parts."""

from collections.abc import Iterable
from typing import Any, ClassVar

from pydantic.fields import FieldInfo

from executor.admin.forms.nodes import Node, Sheet, Slot, label_for
from reach_core.jsontext import Document, Json
from reach_core.specs import Spec

# Folded away until they are set. So are mappings and groups, except for the USUAL ones.
UNCOMMON = {
    *("visibility", "expected_latency_ms", "lock", "approval_seconds", "lane", "worker_queue"),
    *("safe_to_retry", "summary", "timeout_seconds", "max_retries", "max_concurrency", "timezone"),
    *("max_reply_bytes", "result", "async", "health_path", "body", "max_rows", "max_bytes"),
    *("audience", "client_auth", "summary_model", "body_argument", "content_type", "empty_body"),
    *("pool_size", "functions", "descriptor_set", "max_messages", "max_output_bytes", "stdin"),
    *("auth_variable", "ok_exit_codes", "max_entries", "operation_name", "refresh_seconds"),
    *("errors_change_nothing", "text_is_json"),
}
USUAL = {"input_schema", "examples", "arguments"}
ITEM_NAMES = {"permissions": "rule", "steps": "step"}


class Group(Node):
    """The fields of a spec, which is its slot's annotation."""

    template = "console/forms/group.html"
    bulky = True
    # Keys whose annotation does not tell how they are edited.
    special: ClassVar[dict[str, type[Node]]] = {}

    def __init__(self, slot: Slot, sheet: Sheet, without: str | None = None) -> None:
        self.without = without
        self.stored: Document = slot.stored if isinstance(slot.stored, dict) else {}
        super().__init__(slot, sheet)

    def read(self) -> Json:
        self.children = [child for child in self.parts() if child.slot.key != self.without]
        values = {node.slot.key: node.value for node in self.children if node.value is not None}
        if values == self.stored:
            return self.slot.stored
        return values or None

    def parts(self) -> Iterable[Node]:
        return self.fields(self.slot.annotation)

    def fields(self, spec: type[Spec], keys: Iterable[str] | None = None) -> list[Node]:
        slots = [self.slot_of(spec, key) for key in (spec.keys() if keys is None else keys)]
        return [self.special.get(slot.key, self.sheet.build)(slot, self.sheet) for slot in slots]

    def slot_of(self, spec: type[Spec], key: str) -> Slot:
        info = dict(zip(spec.keys(), spec.model_fields.values(), strict=True))[key]
        return Slot(
            key=key,
            name=f"{self.name}.{key}".removeprefix("."),
            annotation=info.annotation,
            stored=self.stored.get(key),
            default=self.defaults().get(key, _default(info)),
            help=" ".join((info.description or "").split()),
            required=info.is_required(),
        )

    def defaults(self) -> Document:
        """What holds for a key that is left out, where the spec does not say."""
        return self.slot.default if isinstance(self.slot.default, dict) else {}

    def is_uncommon(self, child: Node) -> bool:
        key = child.slot.key
        return (key in UNCOMMON and self.slot.key != "window") or (child.bulky and key not in USUAL)

    @property
    def upfront(self) -> list[Node]:
        return [child for child in self.children if not self._folds(child)]

    @property
    def folded(self) -> list[Node]:
        return [child for child in self.children if self._folds(child)]

    @property
    def unfolded(self) -> bool:
        return any(child.in_use for child in self.folded)

    def _folds(self, child: Node) -> bool:
        return not child.slot.required and child.slot.stored is None and self.is_uncommon(child)


class Repeat(Node):
    """A list of specs. An item's inputs keep their number while others come and go."""

    template = "console/forms/repeat.html"
    bulky = True

    def read(self) -> Json:
        stored = {str(number): item for number, item in enumerate(self.slot.stored or [])}
        fresh = ["0"] if self.slot.required and self.slot.stored is None else []
        posted = self.sheet.posted.getlist(self.name, list(stored) or fresh)
        numbers = [each for each in dict.fromkeys(posted) if each.isdecimal() and len(each) < 7]
        if self.sheet.pressed("_add", self.name):
            numbers.append(str(max([len(stored) - 1, *map(int, numbers)]) + 1))
        self.children = [
            Group(Slot(number, name, self.slot.annotation, stored.get(number)), self.sheet)
            for number in numbers
            if not self.sheet.pressed("_remove", name := f"{self.name}.{number}")
        ]
        items = [child.value or {} for child in self.children]
        if items == list(stored.values()) and not self.slot.required:
            return self.slot.stored
        return items

    @property
    def item_label(self) -> str:
        return label_for(ITEM_NAMES.get(self.slot.key, "item"))

    def child_at(self, step: str | int) -> Node | None:
        return self.children[step] if isinstance(step, int) and step < len(self.children) else None


def _default(info: FieldInfo) -> Any:
    default = None if info.is_required() else info.get_default(call_default_factory=True)
    if isinstance(default, Spec):
        return default.document()
    return list(default) if isinstance(default, tuple) else default
