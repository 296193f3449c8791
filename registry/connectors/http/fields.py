"""Named values on their way into a query, a form or a cookie."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple
from urllib.parse import quote

from reach_core.jsontext import Json
from registry.connectors.errors import BadArguments
from registry.connectors.http import styles
from registry.connectors.http.settings import Encoding


class Field(NamedTuple):
    name: str
    value: Json
    encoding: Encoding = styles.PLAIN


def url_encoded(fields: Sequence[Field], fixed: Collection[str] = (), between: str = "&") -> str:
    written = [
        styles.pairs(name, value, encoding, styles.percent(encoding))
        for name, value, encoding in fields
    ]
    refuse_repeats([{name for name, _ in pairs} for pairs in written], fixed)
    return between.join(f"{quote(name, safe='')}={text}" for each in written for name, text in each)


def refuse_repeats(names_by_field: Sequence[Collection[str]], fixed: Collection[str] = ()) -> None:
    """An exploded object's keys are the caller's, and must not stand in for another value."""
    taken: set[str] = set()
    for name in chain.from_iterable(names_by_field):
        if name in fixed:
            raise BadArguments(f"The tool sets {name} itself. Leave it out.")
        if name in taken:
            raise BadArguments(f"Two arguments would both be sent as {name}. Give only one.")
        taken.add(name)
