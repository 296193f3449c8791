"""Carries long decimals through the official client, which would round them, as marked text."""

import re
from contextlib import suppress
from decimal import Decimal

from reach_core.jsontext import Json, dumps, loads, parse
from reach_core.keys import new_id

# Random, so that neither a caller nor a server can write it.
MARK = new_id()
MARKED = re.compile(rb'"%s([-+.0-9eE]+)"' % MARK.encode())
MAY_BE_ROUNDED = re.compile(rb"[0-9.]{17}|[0-9][eE][-+]?[0-9]{3}")


def for_client(value: Json) -> Json:
    return _marked(loads(dumps(value)))


def from_client(value: Json) -> Json:
    return loads(for_wire(dumps(value)))


def for_wire(encoded: bytes) -> bytes:
    return MARKED.sub(rb"\1", encoded)


def from_wire(encoded: bytes) -> bytes:
    """Whatever is not JSON is left for the client to refuse."""
    if MAY_BE_ROUNDED.search(encoded):
        with suppress(ValueError, RecursionError):
            return dumps(_marked(parse(encoded)))
    return encoded


def _marked(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _marked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_marked(item) for item in value]
    return f"{MARK}{value}" if isinstance(value, Decimal) else value
