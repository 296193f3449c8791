"""Two versions of a document, side by side."""

from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from reach_core.jsontext import Json, indented


class Line(NamedTuple):
    before: str | None
    after: str | None
    changed: bool


def side_by_side(before: Json, after: Json) -> list[Line]:
    old, new = _lines(before), _lines(after)
    # A line has not changed just because another now follows it.
    old_keys, new_keys = ([line.rstrip(",") for line in side] for side in (old, new))
    matcher = SequenceMatcher(None, old_keys, new_keys)
    return [
        Line(left, right, change != "equal")
        for change, old_from, old_to, new_from, new_to in matcher.get_opcodes()
        for left, right in zip_longest(old[old_from:old_to], new[new_from:new_to])
    ]


def _lines(value: Json) -> list[str]:
    return [] if value is None else indented(value).split("\n")
