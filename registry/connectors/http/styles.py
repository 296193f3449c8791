"""Writes one value in one of OpenAPI's styles."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias
from urllib.parse import quote

from reach_core.jsontext import Json, as_text, dumps
from registry.connectors.errors import BadArguments
from registry.connectors.http.settings import Encoding

Escape: TypeAlias = Callable[[str], str]
Pair: TypeAlias = tuple[str, str]

PLAIN = Encoding()
DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
# Without & = + and #, which would end the value or change it.
RESERVED = ":/?@!$'()*,;[]"
JSON_TYPE = re.compile(r"[^;]*[/+-]json *(;.*)?", re.I)


def is_json(media_type: str | None) -> bool:
    return bool(media_type and JSON_TYPE.fullmatch(media_type))


def percent(encoding: Encoding) -> Escape:
    return partial(quote, safe=RESERVED if encoding.allow_reserved else "")


def pairs(name: str, value: Json, encoding: Encoding, escape: Escape) -> list[Pair]:
    """For a query, a form or a cookie. Values are escaped and names are not. Null is left out."""
    if value is None:
        return []
    if is_json(encoding.content_type):
        return [(name, escape(dumps(value).decode()))]
    if encoding.style == "deepObject":
        return [(key, escape(as_text(leaf))) for key, leaf in _nested(name, value)]
    if _is_one_text(value, encoding):
        return [(name, escape(as_text(value)))]
    explode = encoding.style not in DELIMITERS if encoding.explode is None else encoding.explode
    if not explode:
        return [(name, _delimited(name, _members(value), encoding, escape))] if value else []
    named = value.items() if isinstance(value, dict) else [(name, value)]
    return [
        (key, escape(text))
        for key, held in named
        for text in _members(held if isinstance(held, list) else [held])
    ]


def joined(name: str, value: Json, encoding: Encoding, escape: Escape) -> str:
    """For a path or a header."""
    opening = {"label": ".", "matrix": f";{escape(name)}="}.get(encoding.style or "", "")
    if is_json(encoding.content_type):
        return opening + escape(dumps(value).decode())
    if _is_one_text(value, encoding):
        return opening + escape(as_text(value))
    if not encoding.explode:
        return opening + _delimited(name, _members(value), encoding, escape)
    members = list(map(escape, _members(value)))
    if isinstance(value, dict):
        members = list(map("=".join, zip(members[::2], members[1::2], strict=True)))
        opening = opening[:1]
    return opening + (opening or ",").join(members)


def _is_one_text(value: Json, encoding: Encoding) -> bool:
    if isinstance(value, dict):
        return encoding.style is None and encoding.explode is None
    return not isinstance(value, list)


def _members(value: Json) -> list[str]:
    """A list's items, or an object's names and values in turn."""
    if isinstance(value, dict):
        return [as_text(each) for item in value.items() if item[1] is not None for each in item]
    return [as_text(item) for item in value if item is not None]


def _delimited(name: str, members: list[str], encoding: Encoding, escape: Escape) -> str:
    delimiter = DELIMITERS.get(encoding.style or "", ",")
    # A comma between values stays bare, so where values are escaped it differs from one inside.
    between = delimiter if delimiter == "," else escape(delimiter)
    escaped = list(map(escape, members))
    if any(between in member for member in escaped):
        raise BadArguments(f"{delimiter!r} separates the values of {name}, so none may hold it.")
    return between.join(escaped)


def _nested(name: str, value: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict | list):
        for key, held in value.items() if isinstance(value, dict) else enumerate(value):
            if re.search(r"[\[\]]", str(key)):
                raise BadArguments(f"The names inside {name} cannot hold square brackets.")
            yield from _nested(f"{name}[{key}]", held)
    elif value is not None:
        yield name, value
