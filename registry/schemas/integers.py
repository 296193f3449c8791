"""JSON Schema takes 5.0 for an integer. A backend that reads a path or a typed field does not."""

import re
from decimal import Decimal

from reach_core.jsontext import Document, Json, dumps
from registry.schemas.walking import item_schemas, parts, property_schemas

# A number that ends in .0 or has an exponent. Arguments without one need no closer look.
MAY_BE_WHOLE = re.compile(rb"(?:\.0+|[eE][-+]?\d+)[,\]}]")
# 1e999999999 is short to write, and would fill the memory.
MOST_DIGITS = 100


def with_integers(schema: Document, arguments: Document) -> Document:
    """The arguments, with an `int` for each whole number where the schema asks for an integer."""
    if MAY_BE_WHOLE.search(dumps(arguments)):
        arguments = _converted(schema, [schema], arguments)
    return arguments


def _converted(root: Document, schemas: list[Json], value: Json) -> Json:
    if not schemas or not isinstance(value, dict | list | float | Decimal):
        return value
    about = [part for schema in schemas for part in parts(root, schema, conditional=True)]
    if isinstance(value, dict):
        return {
            name: _converted(root, property_schemas(about, name), held)
            for name, held in value.items()
        }
    if isinstance(value, list):
        inside = item_schemas(about)
        return [_converted(root, inside, item) for item in value]
    # By way of its text: as a float, 1e23 is 99999999999999991611392.
    exact = Decimal(str(value))
    is_whole = exact.is_finite() and exact.adjusted() < MOST_DIGITS and exact == int(exact)
    return int(exact) if is_whole and any(map(_asks_for_an_integer, about)) else value


def _asks_for_an_integer(schema: Document) -> bool:
    choices = (*schema.get("enum", ()), schema.get("const"))
    return "integer" in schema.get("type", ()) or any(type(each) is int for each in choices)
