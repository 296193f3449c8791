"""One level of anyone's schema in the words of JSON Schema 2020-12.

It reads OpenAPI 2.0 and 3.0, older drafts, and the mistakes that real descriptions hold. What
cannot be understood is left out: the backend still has the last word, and a wrong limit would
refuse calls that are right.
"""

import html
import re
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from reach_core.jsontext import Document, Json, as_text, dumps, parse
from reach_core.words import shorten
from registry.schemas.strict import TYPES, compile_schema

MOST_TEXT_CHARACTERS = 1000
MOST_EXAMPLE_BYTES = 200
HTML_TAG = re.compile(
    r"</?(?:(?P<block>p|br|div|ul|ol|li|h[1-6]|pre)|a|b|i|em|strong|code|span)(?:\s[^<>]*)?/?>"
)
OTHER_TYPE_NAMES = {
    **dict.fromkeys(("int", "int32", "int64", "long"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "number"),
    **dict.fromkeys(("str", "text", "date", "datetime", "date-time", "uuid", "file"), "string"),
    **dict.fromkeys(("dict", "map", "hash"), "object"),
    "bool": "boolean",
    "list": "array",
}
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
FLAGS = ("uniqueItems", "readOnly", "deprecated", "nullable")
NAMED = ("properties", "patternProperties")
SEVERAL = ("allOf", "anyOf", "prefixItems")
SINGLE = ("items", "additionalProperties", "propertyNames")


def modern(written: Json) -> Document:
    """The schemas inside it are left as written. `nullable` stays, for the caller to apply."""
    if not isinstance(written, dict):
        return {}
    schema = {**_kind(written), **_words(written), **_limits(written), **_inner(written)}
    schema |= {flag: True for flag in FLAGS if is_set(written.get(flag))}
    if is_set(written.get("x-nullable")):
        schema["nullable"] = True
    return schema | _values(written, schema)


def is_set(flag: Json) -> bool:
    return flag is True or (isinstance(flag, str) and flag.lower() in ("true", "yes"))


def plain_text(written: Json, most: int) -> str:
    """Without the HTML that a description is often written in."""
    if not isinstance(written, str):
        return ""
    text = written[: most * 8]
    if "<" in text and HTML_TAG.search(text):
        text = html.unescape(HTML_TAG.sub(lambda tag: "\n" if tag["block"] else "", text))
    return shorten(re.sub(r"\n\s*\n", "\n", text.replace("\r", "")).strip(), most)


def types_of(schema: Document) -> list[str]:
    named = schema.get("type", [])
    return list(named) if isinstance(named, list) else [named]


def _kind(written: Document) -> Document:
    named = ["null" if each is None else str(each).lower() for each in types_of(written)]
    types = list(dict.fromkeys(OTHER_TYPE_NAMES.get(each, each) for each in named))
    if not types or not set(types) <= set(TYPES) or written["type"] is None:
        return {}
    kind = {"type": types if len(types) > 1 else types[0]}
    return kind | {"format": "binary"} if "file" in named else kind


def _words(written: Document) -> Document:
    keywords = ("$ref", "format", "contentEncoding", "contentMediaType")
    words = {key: written[key] for key in keywords if isinstance(written.get(key), str)}
    if description := plain_text(written.get("description"), MOST_TEXT_CHARACTERS):
        words["description"] = description
    if isinstance(pattern := written.get("pattern"), str) and _is_usable(pattern):
        words["pattern"] = pattern
    return words


def _limits(written: Document) -> Document:
    keywords = (*BOUNDS, *COUNTS, "multipleOf")
    limits = {key: _number(written[key]) for key in keywords if key in written}
    for exclusive, inclusive in zip(BOUNDS[2:], BOUNDS[:2], strict=True):
        if is_set(written.get(exclusive)):
            limits[exclusive] = limits.pop(inclusive, None)
    return {
        key: int(limit) if key in COUNTS else limit
        for key, limit in limits.items()
        if limit is not None
        and (key in BOUNDS or 0 < limit < 2**63 or (key in COUNTS and not limit))
    }


def _inner(written: Document) -> Document:
    inner = {key: written[key] for key in NAMED if isinstance(written.get(key), dict)}
    inner |= {key: written[key] for key in SEVERAL if isinstance(written.get(key), list)}
    inner |= {key: written[key] for key in SINGLE if isinstance(written.get(key), dict | bool)}
    # Real alternatives often overlap, and oneOf would refuse a value that fits two of them.
    if isinstance(choices := written.get("oneOf"), list):
        if "anyOf" in inner:
            inner["allOf"] = [*inner.get("allOf", ()), {"anyOf": inner["anyOf"]}]
        inner["anyOf"] = choices
    if isinstance(items := written.get("items"), list):
        inner |= {"items": items[0]} if len(items) == 1 else {"prefixItems": items}
    if not all(map(_is_usable, inner.get("patternProperties", ()))):
        del inner["patternProperties"]
        inner["additionalProperties"] = True
    # Its subtypes, or its conditions, may add properties that it does not list.
    has_subtypes = "discriminator" in written and "anyOf" not in inner
    has_conditions = {"then", "else", "dependentSchemas"} & written.keys()
    if has_subtypes or has_conditions or written.get("unevaluatedProperties"):
        inner.setdefault("additionalProperties", True)
    listed = written["required"] if isinstance(written.get("required"), list) else []
    marked = [
        name
        for name, each in inner.get("properties", {}).items()
        if isinstance(each, dict) and each.get("required") is True
    ]
    inner["required"] = list(dict.fromkeys(map(as_text, [*listed, *marked])))
    return {key: held for key, held in inner.items() if held or key in SINGLE}


def _values(written: Document, schema: Document) -> Document:
    types = types_of(schema)
    values: Document = {}
    if isinstance(choices := written.get("enum"), list) and choices:
        if types != ["array"] or any(isinstance(choice, list) for choice in choices):
            values["enum"] = [_as_type(choice, types) for choice in choices]
        elif "$ref" not in (items := modern(schema.get("items"))):
            values["items"] = {"enum": choices} | items
    if "const" in written:
        values["const"] = _as_type(written["const"], types)
    if written.get("default") is not None and len(dumps(written["default"])) <= MOST_EXAMPLE_BYTES:
        values["default"] = _as_type(written["default"], types)
    listed = written["examples"] if isinstance(written.get("examples"), list) else []
    example = written.get("example", listed[0] if listed else None)
    if example is not None and len(dumps(example)) <= MOST_EXAMPLE_BYTES:
        values["examples"] = [_as_type(example, types)]
    return values


def _as_type(value: Json, types: list[str]) -> Json:
    """YAML reads the choices 1 and true of a string as a number and a boolean, and the reverse."""
    kinds = set(types) - {"null"}
    if kinds == {"string"} and isinstance(value, int | float | Decimal):
        return as_text(value)
    if kinds and kinds <= {"integer", "number", "boolean"} and isinstance(value, str):
        with suppress(ValueError):
            return parse(value)
    return value


def _number(written: Json) -> Json:
    number = _as_type(written, ["number"])
    is_number = isinstance(number, int | float | Decimal) and not isinstance(number, bool)
    return number if is_number else None


@lru_cache(maxsize=4096)
def _is_usable(pattern: str) -> bool:
    # A JavaScript literal compiles, and then asks for its own slashes.
    if re.fullmatch(r"/\^.*/[a-z]*|/.*\$/[a-z]*", pattern):
        return False
    try:
        compile_schema({"pattern": pattern})
    except ValueError:
        return False
    return True
