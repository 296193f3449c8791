"""Where a schema lists properties and is silent on others, others are refused."""

from collections.abc import Collection

from reach_core.jsontext import Document, dumps, loads
from reach_core.specs import Path
from registry.schemas.walking import parts, walk

SPEAKS_OF_OTHERS = {"additionalProperties", "unevaluatedProperties", "patternProperties"}
COMBINES = {"$ref", "allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas"}


def closed(schema: Document) -> Document:
    root: Document = loads(dumps(schema))
    # A branch of allOf or oneOf describes only part of a value, so it must stay open.
    values = [part for path, part in walk(root) if _describes_a_whole_value(path)]
    for part in [part for part in values if _lists_its_properties(root, part)]:
        part["unevaluatedProperties" if COMBINES & part.keys() else "additionalProperties"] = False
    return root


def without(schema: Document, names: Collection[str]) -> Document:
    """The schema as a caller sees it, when the gateway sets these arguments itself."""
    root: Document = loads(dumps(schema))
    for part in parts(root, root) if names else ():
        for name in names:
            part.get("properties", {}).pop(name, None)
        if "required" in part:
            part["required"] = [name for name in part["required"] if name not in names]
        for needed in part.get("dependentRequired", {}).values():
            needed[:] = [name for name in needed if name not in names]
    return root


def _describes_a_whole_value(path: Path) -> bool:
    # The keywords of the path, without the names and positions that follow some of them.
    keywords, rest = [], list(path)
    while rest:
        keywords.append(rest.pop(0))
        if keywords[-1] in ("properties", "$defs", "definitions") or (
            rest and isinstance(rest[0], int)
        ):
            rest.pop(0)
    if {"if", "not", "then", "else", "contains", "dependentSchemas"} & set(keywords):
        return False
    return not path or keywords[-1] in ("properties", "items", "additionalProperties")


def _lists_its_properties(root: Document, schema: Document) -> bool:
    if "properties" not in schema and COMBINES.isdisjoint(schema):
        return False
    about = list(parts(root, schema))
    if any(SPEAKS_OF_OTHERS & part.keys() for part in about):
        return False
    if "properties" in schema:
        return True
    any_object = [p for p in about if "object" in p.get("type", ()) and not COMBINES & p.keys()]
    return any("properties" in p for p in about) and all("properties" in p for p in any_object)
