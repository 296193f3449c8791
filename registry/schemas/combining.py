"""Follows `$ref` and merges `allOf`, so that a schema says in one place what it asks for."""

from collections.abc import Callable
from functools import reduce
from typing import TypeAlias

from reach_core.jsontext import Document, Json
from registry.schemas.dialects import modern, types_of

# Gives what a reference points at, or raises `BrokenReference`.
Resolve: TypeAlias = Callable[[str], Json]


class BrokenReference(ValueError):
    pass


def expanded(written: Json, resolve: Resolve, seen: set[str] | None = None) -> Document:
    """One level, in modern words. The schemas inside it are left as written."""
    schema, seen = modern(written), set() if seen is None else seen
    parts = []
    if (reference := schema.pop("$ref", None)) and reference not in seen:
        seen.add(reference)
        parts.append(expanded(resolve(reference), resolve, seen))
    parts += [expanded(part, resolve, seen) for part in schema.pop("allOf", ())]
    # A base that lists its own subtypes says nothing more about the one that extends it.
    if any(modern(choice).get("$ref") in seen for choice in schema.get("anyOf", ())):
        del schema["anyOf"]
    return reduce(_both, [*parts, schema])


def _both(one: Document, other: Document) -> Document:
    merged = one | other
    for key in one.keys() & other.keys():
        first, second = one[key], other[key]
        if key == "properties":
            shared = {name: _all_of(first[name], second[name]) for name in first.keys() & second}
            merged[key] = first | second | shared
        elif key == "items":
            merged[key] = _all_of(first, second)
        elif key == "required":
            merged[key] = list(dict.fromkeys(first + second))
        elif key == "enum":
            merged[key] = [choice for choice in second if choice in first] or second
        elif key == "type":
            merged[key] = _common_type(types_of(one), types_of(other))
        elif key.startswith(("min", "exclusiveMin")):
            merged[key] = max(first, second)
        elif key.startswith(("max", "exclusiveMax")):
            merged[key] = min(first, second)
        elif key == "anyOf" and first != second:
            # Only one set of alternatives is kept, and the other's properties must still pass.
            merged["additionalProperties"] = True
    return merged


def _all_of(one: Json, other: Json) -> Json:
    return one if one == other else {"allOf": [one, other]}


def _common_type(one: list[str], other: list[str]) -> Json:
    common = [kind for kind in other if kind in one]
    if not common and {"integer", "number"} <= {*one, *other}:
        return "integer"
    kinds = common or other
    return kinds if len(kinds) > 1 else kinds[0]
