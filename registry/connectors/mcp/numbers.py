"""Carries long decimals through the official client, which would round them, as marked text."""

import re
from contextlib import suppress
from decimal import Decimal

from reach_core.jsontext import Json, dumps, loads, parse
from reach_core.keys import new_id

# Random, so that neither a caller nor a server can write it.
MARK = new_id()
MARKED = re.compile(rb'"%s([-+.0-9eE]+)"' % MARK.encode())
SHAPE_OF_NUMBERS = bytes.maketrans(b"123456789.E", b"0000000000e")


def for_client(value: Json) -> Json:
    return loads(from_wire(dumps(value)))


def from_client(value: Json) -> Json:
    return loads(for_wire(dumps(value)))


def for_wire(encoded: bytes) -> bytes:
    return MARKED.sub(rb"\1", encoded)


def from_wire(encoded: bytes) -> bytes:
    """Whatever is not JSON is left for the client to refuse."""
    if _may_be_rounded(encoded):
        with suppress(ValueError, RecursionError):
            return dumps(_marked(parse(encoded)))
    return encoded


def _may_be_rounded(encoded: bytes) -> bool:
    """Looks for a long run of digits or a long exponent, far faster than a pattern would."""
    shape = encoded.translate(SHAPE_OF_NUMBERS, delete=b"+-")
    return b"0" * 17 in shape or b"0e000" in shape


def _marked(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _marked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_marked(item) for item in value]
    return f"{MARK}{value}" if isinstance(value, Decimal) else value
