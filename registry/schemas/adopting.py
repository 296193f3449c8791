"""Makes someone else's schema one of ours: finite, whole in itself, and of a sane size."""

import re
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass

from reach_core.jsontext import Document, Json, digest, dumps, loads
from registry.schemas.combining import BrokenReference, Resolve, expanded
from registry.schemas.dialects import NAMED, SEVERAL, SINGLE, modern, types_of
from registry.schemas.walking import referenced, walk

# Past this, the definitions that lie furthest from the root are checked only for their type.
MOST_BYTES = 64_000
# Past this, only the arguments themselves keep their descriptions.
MOST_DESCRIBED_BYTES = 24_000
MOST_REPEATED_BYTES = 400
MOST_INLINED_LEVELS = 8
REMARKS = ("description", "default", "examples", "deprecated")
DEFINITIONS = "#/$defs/"


def adopt(schema: Document) -> Document:
    """For a schema of arguments that refers only to itself. Raises `BrokenReference`."""

    def resolve(reference: str) -> Json:
        if (found := referenced(schema, reference)) is None:
            raise BrokenReference(f"The reference {reference} leads nowhere.")
        return found

    adopter = Adopter(resolve)
    return adopter.finished(adopter.converted_level(expanded(schema, resolve)))


@dataclass(frozen=True)
class _Definition:
    schema: Document
    size: int
    uses: list[str]


class Adopter:
    """Converts each definition once, however many tools use it."""

    def __init__(self, resolve: Resolve) -> None:
        self._resolve = resolve
        self._names: dict[str, str] = {}
        self._written: dict[str, Json] = {}
        self._definitions: dict[str, _Definition] = {}
        # By the id of what was written, which is held so that no other object gets that id.
        self._converted: dict[int, tuple[Json, Json]] = {}

    def expanded(self, written: Json) -> Document:
        return expanded(written, self._resolve)

    def converted(self, written: Json) -> Json:
        """Shared, so not to be changed. Its references lead nowhere until `finished`."""
        if written is False:
            return False
        if id(written) not in self._converted:
            self._converted[id(written)] = written, self._convert(written)
        return self._converted[id(written)][1]

    def converted_level(self, schema: Document) -> Document:
        """From a schema that `expanded` gave."""
        schema = self.writable(schema)
        if "properties" in schema:
            # Otherwise no value could both have a required name and pass as closed.
            unlisted = [n for n in schema.get("required", ()) if n not in schema["properties"]]
            schema["properties"] = schema["properties"] | dict.fromkeys(unlisted, True)
        if "anyOf" in schema and schema.get("additionalProperties") is False:
            del schema["additionalProperties"]
        return _with_null(_map_inner(schema, self.converted))

    def writable(self, schema: Document) -> Document:
        """Without the properties that only a reply has."""
        schema = {key: held for key, held in schema.items() if key != "readOnly"}
        properties = schema.get("properties", {})
        if own := {name for name, each in properties.items() if self._is_read_only(each)}:
            schema["properties"] = {n: each for n, each in properties.items() if n not in own}
            if required := [name for name in schema.pop("required", ()) if name not in own]:
                schema["required"] = required
        return schema

    def finished(self, schema: Document) -> Document:
        uses, within_budget = Counter(_uses(schema)), set()
        waiting, size = deque(uses), len(dumps(schema))
        while waiting:
            definition = self._definition(name := waiting.popleft())
            if size + definition.size <= MOST_BYTES or not definition.uses:
                size += definition.size
                within_budget.add(name)
                waiting += (used for used in dict.fromkeys(definition.uses) if used not in uses)
                uses.update(definition.uses)

        def definition_of(name: str) -> Document:
            whole = self._definition(name).schema
            kind = {"type": whole["type"]} if "type" in whole else {}
            return whole if name in within_budget else kind

        return _of_a_sane_size(_Inliner(definition_of, uses).root(schema))

    def _convert(self, written: Json) -> Json:
        schema = modern(written)
        if "$ref" not in schema and "allOf" not in schema:
            return self.converted_level(schema)
        own = {key: schema.pop(key) for key in (*REMARKS, "nullable") if key in schema}
        return _with_null({"$ref": DEFINITIONS + self._name(schema)} | own)

    def _is_read_only(self, written: Json) -> bool:
        if not isinstance(written, dict) or not {"readOnly", "$ref", "allOf"} & written.keys():
            return False
        return "readOnly" in modern(written) or "readOnly" in self.expanded(written)

    def _name(self, schema: Document) -> str:
        schema.pop("readOnly", None)
        if schema.keys() == {"allOf"} and len(schema["allOf"]) == 1:
            only = modern(schema["allOf"][0])
            schema = only if only.keys() == {"$ref"} else schema
        key = schema["$ref"] if schema.keys() == {"$ref"} else digest(schema)
        if key not in self._names:
            stem = re.sub(r"[^A-Za-z0-9_.-]", "_", key.rpartition("/")[2])[-60:]
            name = stem if stem and stem not in self._written else f"{stem}_{digest(key)[:6]}"
            self._names[key], self._written[name] = name, schema
        return self._names[key]

    def _definition(self, name: str) -> _Definition:
        if name not in self._definitions:
            schema = self.converted_level(self.expanded(self._written[name]))
            self._definitions[name] = _Definition(schema, len(dumps(schema)), _uses(schema))
        return self._definitions[name]


class _Inliner:
    """Models read a schema best without references. What recurs, or is large and shared, stays."""

    def __init__(self, definition_of: Callable[[str], Document], uses: Counter[str]) -> None:
        self._definition_of, self._uses = definition_of, uses
        self._open: set[str] = set()
        self._built: dict[str, Document] = {}
        self._kept: dict[str, None] = {}

    def root(self, schema: Document) -> Document:
        root: Document = self._inlined(schema)
        while unbuilt := [name for name in self._kept if name not in self._built]:
            self._build(unbuilt[0])
        return root | {"$defs": {n: self._built[n] for n in self._kept}} if self._kept else root

    def _build(self, name: str) -> Document:
        if name not in self._built:
            self._open.add(name)
            self._built[name] = self._inlined(self._definition_of(name))
            self._open.remove(name)
        return self._built[name]

    def _inlined(self, schema: Json) -> Json:
        if not isinstance(schema, dict):
            return schema
        if "$ref" not in schema:
            return _simplified(_map_inner(schema, self._inlined))
        name = schema["$ref"].removeprefix(DEFINITIONS)
        if name not in self._open and len(self._open) < MOST_INLINED_LEVELS:
            built = self._build(name)
            small = self._uses[name] == 1 or len(dumps(built)) <= MOST_REPEATED_BYTES
            if small and name not in self._kept:
                return built | {key: held for key, held in schema.items() if key != "$ref"}
        self._kept[name] = None
        return schema


def _map_inner(schema: Document, change: Callable[[Json], Json]) -> Document:
    changed = dict(schema)
    for key, held in schema.items():
        if key in NAMED:
            changed[key] = {name: change(each) for name, each in held.items()}
        elif key in SEVERAL:
            changed[key] = list(map(change, held))
        elif key in SINGLE and isinstance(held, dict):
            changed[key] = change(held)
    return changed


def _with_null(schema: Document) -> Document:
    if not schema.pop("nullable", False):
        return schema
    if "$ref" in schema:
        schema["anyOf"] = [{"$ref": schema.pop("$ref")}]
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "anyOf" in schema:
        schema["anyOf"] = [*schema["anyOf"], {"type": "null"}]
    if "type" in schema and "null" not in types_of(schema):
        schema["type"] = [*types_of(schema), "null"]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


def _simplified(schema: Document) -> Document:
    """An anyOf with an alternative that takes anything is dropped, and its object left open."""
    choices = [each for each in schema.get("anyOf", ()) if isinstance(each, dict)]
    if any(choice.keys() <= set(REMARKS) for choice in choices):
        del schema["anyOf"]
        if "properties" in schema:
            schema.setdefault("additionalProperties", True)
    return schema


def _uses(schema: Document) -> list[str]:
    return [part["$ref"].removeprefix(DEFINITIONS) for _, part in walk(schema) if "$ref" in part]


def _of_a_sane_size(schema: Document) -> Document:
    text = dumps(schema)
    copy: Document = loads(text)
    for path, part in walk(copy) if len(text) > MOST_DESCRIBED_BYTES else ():
        if len(path) > 2:
            part.pop("description", None)
            part.pop("examples", None)
    return copy
