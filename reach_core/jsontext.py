"""JSON that keeps every digit of a number and the order of keys."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, NoReturn, TypeAlias, TypeVar

import msgspec

Json: TypeAlias = Any
Document: TypeAlias = dict[str, Any]
T = TypeVar("T")

DIGITS_A_FLOAT_KEEPS = 15


def exact_number(digits: str) -> float | Decimal:
    """A float where that loses nothing, else a Decimal."""
    number = float(digits)
    if len(digits) <= DIGITS_A_FLOAT_KEEPS and "e" not in digits.lower():
        return number
    exact = Decimal(digits)
    return number if Decimal(repr(number)) == exact else exact


def reader(shape: type[T]) -> Callable[[bytes | str], T]:
    """A function that reads what `dumps` wrote for a value of this type."""
    return msgspec.json.Decoder(shape, float_hook=exact_number).decode


loads: Callable[[bytes | str], Json] = msgspec.json.Decoder(float_hook=exact_number).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode
_encode_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode


def parse(data: bytes | str, make_object: Callable[[Any], Document] | None = None) -> Json:
    """Read JSON that someone else wrote. Raises ValueError, naming the place."""
    if make_object is None:
        # Twice as fast. What it refuses goes to the reader that takes a BOM and names the line.
        with suppress(ValueError, RecursionError, ArithmeticError):
            return loads(data)
    try:
        return json.loads(
            data,
            parse_float=exact_number,
            parse_constant=_refuse_constant,
            object_pairs_hook=make_object,
        )
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ArithmeticError:
        raise ValueError("a number is out of range") from None


def dumps(value: Json, *, sort_keys: bool = False) -> bytes:
    encode = _encode_sorted if sort_keys else _encode
    try:
        return encode(value)
    except UnicodeEncodeError:
        # JSON can spell half of a surrogate pair, and UTF-8 cannot.
        plain = msgspec.to_builtins(value, builtin_types=[Decimal, msgspec.Raw])
        return encode(map_strings(plain, well_formed))


def as_text(value: Json) -> str:
    """A string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else dumps(value).decode()


def indented(value: Json) -> str:
    """JSON for a person to read."""
    return msgspec.json.format(dumps(value)).decode()


def digest(*values: Json) -> str:
    """Equal for equal values, whatever the order of their keys."""
    return hashlib.sha256(dumps(values, sort_keys=True)).hexdigest()[:32]


def well_formed(text: str) -> str:
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def map_strings(value: Json, change: Callable[[str], str]) -> Json:
    """A copy with every string changed, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def deeper_than(limit: int, value: Json) -> bool:
    level = [value]
    for _ in range(limit + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    return True


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
