"""Where a schema keeps other schemas."""

from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from reach_core.jsontext import Document, Json
from reach_core.specs import Path

HOLDS_NAMED = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
HOLDS_SEVERAL = ("allOf", "anyOf", "oneOf", "prefixItems", "items")
HOLDS_ONE = (
    *("items", "additionalItems", "unevaluatedItems", "contains", "contentSchema"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("not", "if", "then", "else"),
)


def walk(schema: Json, path: Path = ()) -> Iterator[tuple[Path, Document]]:
    """The schema and every schema inside it, each with its place."""
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, held in list(schema.items()):
        if keyword in HOLDS_NAMED and isinstance(held, dict):
            for name, child in held.items():
                yield from walk(child, (*path, keyword, name))
        elif keyword in HOLDS_SEVERAL and isinstance(held, list):
            for position, child in enumerate(held):
                yield from walk(child, (*path, keyword, position))
        elif keyword in HOLDS_ONE:
            yield from walk(held, (*path, keyword))


def at(root: Json, path: Path) -> Json:
    """What stands at a place, or None."""
    try:
        for part in path:
            root = root[int(part)] if isinstance(root, list) else root[part]
    except (LookupError, TypeError, ValueError):
        return None
    return root


def referenced(root: Document, reference: str) -> Json:
    """What a reference such as #/$defs/Order points at, or None."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    parts = unquote(reference).split("/")[1:]
    return at(root, tuple(part.replace("~1", "/").replace("~0", "~") for part in parts))


def parts(root: Document, schema: Json, conditional: bool = False) -> Iterator[Document]:
    """Every schema that speaks of the same value as this one.

    With `conditional`, also those that apply only under a condition, such as `then`.
    """
    unseen, seen = [schema], set[int]()
    while unseen:
        part = unseen.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        branches = [*part.get("allOf", []), *part.get("anyOf", []), *part.get("oneOf", [])]
        branches.append(referenced(root, part.get("$ref", "")))
        if conditional:
            branches += [part.get("then"), part.get("else")]
            branches += part.get("dependentSchemas", {}).values()
        unseen += reversed(branches)


def item_schemas(about_a_list: Iterable[Document]) -> list[Json]:
    """Every schema that may speak of one of its items."""
    found = []
    for schema in about_a_list:
        items = schema.get("items", [])
        found += [*schema.get("prefixItems", []), *(items if isinstance(items, list) else [items])]
    return found


def property_schemas(about_an_object: Iterable[Document], name: str) -> list[Json]:
    """Every schema that may speak of the property of this name."""
    found = []
    for schema in about_an_object:
        if name in schema.get("properties", ()):
            found.append(schema["properties"][name])
        else:
            found += [schema.get("additionalProperties")]
            found += schema.get("patternProperties", {}).values()
    return found
