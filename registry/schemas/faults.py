"""Tells what is wrong with arguments, in words that a model can act on."""

from collections.abc import Iterator
from itertools import islice

import jsonschema_rs

from reach_core.jsontext import Document, Json
from reach_core.words import did_you_mean, place, quote, shorten
from registry.schemas.walking import at

MOST_FAULTS = 50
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
    found = (each for error in validator.iter_errors(value) for each in _explain(schema, error))
    return list(islice(found, MOST_FAULTS))


def expected(schema: Json) -> str:
    """What a schema asks for, such as: an integer, at least 1, at most 50."""
    if not isinstance(schema, dict):
        return ""
    if "const" in schema:
        return quote(schema["const"])
    if "enum" in schema:
        return "one of " + shorten(", ".join(map(quote, schema["enum"])), 800)
    if branches := [expected(each) for each in schema.get("anyOf") or schema.get("oneOf") or []]:
        return "; or ".join(branches) if all(branches) else ""
    types = schema.get("type", [])
    kinds = " or ".join(map(_with_article, [types] if isinstance(types, str) else types))
    limits = [
        words.format(schema[keyword]) for keyword, words in LIMITS.items() if keyword in schema
    ]
    if schema.get("required"):
        limits.append(f"with {' and '.join(schema['required'])}")
    return ", ".join(filter(None, [kinds, *limits]))


def _explain(root: Document, error: jsonschema_rs.ValidationError) -> Iterator[Document]:
    path, keyword, about = tuple(error.instance_path), error.kind.name, error.kind.as_dict()
    schema = at(root, tuple(error.schema_path[:-1]))
    properties = at(schema, ("properties",)) or {}
    if keyword == "required":
        field, wanted = (
            place((*path, about["property"])),
            expected(properties.get(about["property"])),
        )
        yield fault(field, f"{field} is required" + (f": give {wanted}." if wanted else "."))
    elif "unexpected" in about and isinstance(error.instance, dict):
        for name in about["unexpected"]:
            field = place((*path, name))
            yield fault(field, f"{shorten(field, 200)} is not expected.{_known(name, properties)}")
    elif keyword == "falseSchema" and error.schema_path[-1:] == ["additionalProperties"]:
        yield fault(place(path), f"{place(path) or 'The tool'} takes no named values.")
    else:
        field, shown = place(path) or "arguments", quote(error.instance)
        described = keyword in ("type", "enum", "const", "anyOf", "oneOf", *LIMITS)
        wanted = expected(schema) if described else ""
        message = (
            f"{field} is {shown}, but must be {wanted}" if wanted else f"{field}: {error.message}"
        )
        yield fault(field, f"{message}.", value=shown if shown.endswith("…") else error.instance)


def _known(name: str, properties: Document) -> str:
    names = shorten(", ".join(properties), 400)
    return did_you_mean(name, properties) or (f" The names are {names}." if names else "")


def _with_article(kind: str) -> str:
    return kind if kind == "null" else f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"
