"""Tells what is wrong with arguments, in words that a model can act on."""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

import jsonschema_rs

from reach_core.jsontext import Document, Json
from reach_core.words import did_you_mean, place, quote, shorten
from registry.schemas.walking import at, parts, referenced

Error = jsonschema_rs.ValidationError

MOST_FAULTS = 50
MOST_VALUES_JUDGED = 20_000
# A sample that was cut short may have these faults although the whole value has not.
TOO_FEW = ("minItems", "contains", "minProperties")
LIMITS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters long",
    "maxLength": "at most {} characters long",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "pattern": "matching the pattern {}",
    "format": "in the format {}",
}


def fault(field: str, message: str, **more: Json) -> Document:
    return {"field": shorten(field, 200), "message": shorten(message, 1000), **more}


def faults(validator: jsonschema_rs.Validator, schema: Document, value: Json) -> list[Document]:
    """What is wrong with a value that is known not to be valid."""
    sample = _Sample(value)
    errors = (each for error in validator.iter_errors(sample.value) for each in _innermost(error))
    found = _explained(schema, (e for e in errors if sample.is_whole or e.kind.name not in TOO_FEW))
    if not found:
        try:
            validator.validate(value)
        except jsonschema_rs.ValidationError as first:
            found = _explained(schema, _innermost(first)) or [fault("arguments", first.message)]
    return found


def expected(schema: Json, root: Document) -> str:
    """What a schema asks for, such as: an integer, at least 1, at most 50."""
    if not isinstance(schema, dict):
        return ""
    schema = _resolved(root, schema)
    if "const" in schema:
        return quote(schema["const"])
    if "enum" in schema:
        return "one of " + shorten(", ".join(map(quote, schema["enum"])), 800)
    # Without the root, a branch that refers back to this schema ends the descent.
    choices = [_resolved(root, each) for each in schema.get("anyOf") or schema.get("oneOf") or []]
    if branches := [expected(each, {}) for each in choices]:
        return "; or ".join(branches) if all(branches) else ""
    types = schema.get("type", "object" if schema.get("required") else [])
    kinds = " or ".join(map(_with_article, [types] if isinstance(types, str) else types))
    limits = [
        words.format(schema[keyword]) for keyword, words in LIMITS.items() if keyword in schema
    ]
    if schema.get("required"):
        limits.append(f"with {' and '.join(schema['required'])}")
    return ", ".join(filter(None, [kinds, *limits]))


class _Sample:
    """The start of a value. The validator lists all errors at once, which for millions is slow."""

    def __init__(self, value: Json) -> None:
        self._room = MOST_VALUES_JUDGED
        self.value = self._start_of(value)
        self.is_whole = self._room > 0

    def _start_of(self, value: Json) -> Json:
        self._room -= 1
        if isinstance(value, dict):
            return {k: self._start_of(v) for k, v in islice(value.items(), MOST_VALUES_JUDGED)}
        if isinstance(value, list):
            return [self._start_of(item) for item in takewhile(lambda _: self._room > 0, value)]
        return value


def _innermost(error: Error) -> Iterator[Error]:
    """When only one of the choices is of the value's kind, the faults are those of that choice."""
    branches = error.kind.context if error.kind.name in ("anyOf", "oneOf") else ()  # type: ignore[attr-defined]
    meant = [branch for branch in branches if not any(_rules_out(e, error) for e in branch)]
    if len(meant) == 1 and meant[0] and isinstance(error.instance, dict | list):
        yield from (inner for each in meant[0] for inner in _innermost(each))
    else:
        yield error


def _rules_out(error: Error, choice: Error) -> bool:
    """Another type, or another value of the field that tells the choices apart."""
    levels = len(error.instance_path) - len(choice.instance_path)
    return (error.kind.name, levels) in (("type", 0), ("enum", 0), ("const", 0), ("const", 1))


def _explained(root: Document, errors: Iterable[Error]) -> list[Document]:
    found: dict[str, Document] = {}
    for each in (each for error in errors for each in _explain(root, error)):
        found.setdefault(each["message"], each)
        if len(found) == MOST_FAULTS:
            break
    return list(found.values())


def _explain(root: Document, error: Error) -> Iterator[Document]:
    path, keyword = tuple(error.instance_path), error.kind.name
    schema = at(root, tuple(error.schema_path[:-1]))
    properties = {
        k: v for part in parts(root, schema) for k, v in part.get("properties", {}).items()
    }
    if keyword == "required":
        name = error.kind.as_dict()["property"]
        field, wanted = place((*path, name)), expected(properties.get(name), root)
        yield fault(field, f"{field} is required" + (f": give {wanted}." if wanted else "."))
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        # A known name counts as unevaluated when the schema that lists it fails for another reason.
        known = properties if keyword == "unevaluatedProperties" else ()
        for name in (n for n in error.kind.as_dict()["unexpected"] if n not in known):
            field = place((*path, name))
            yield fault(field, f"{shorten(field, 200)} is not expected.{_known(name, properties)}")
    elif keyword == "falseSchema" and error.schema_path[-1:] == ["additionalProperties"]:
        yield fault(place(path), f"{place(path) or 'The tool'} takes no named values.")
    else:
        field, shown = place(path) or "arguments", quote(error.instance)
        described = keyword in ("type", "enum", "const", "anyOf", "oneOf", *LIMITS)
        wanted = expected(schema, root) if described else ""
        if wanted and keyword == "oneOf":
            wanted += " (and only one of these)"
        # The library's own sentence starts with the whole value, and ends with what is wrong.
        reason = error.message if len(error.message) < 300 else f"…{error.message[-200:]}"
        message = f"{field} is {shown}, but must be {wanted}" if wanted else f"{field}: {reason}"
        yield fault(field, f"{message}.", value=shown if shown.endswith("…") else error.instance)


def _resolved(root: Document, schema: Json) -> Json:
    if not isinstance(schema, dict):
        return schema
    target = referenced(root, schema.get("$ref", "")) or at(schema, ("allOf", 0))
    return target | schema if isinstance(target, dict) else schema


def _known(name: str, properties: Document) -> str:
    names = shorten(", ".join(properties), 400)
    return did_you_mean(name, properties) or (f" The names are {names}." if names else "")


def _with_article(kind: str) -> str:
    return kind if kind == "null" else f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"
