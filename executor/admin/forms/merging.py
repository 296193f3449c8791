"""Puts one person's edits on top of what another saved in the meantime."""

from typing import NamedTuple

from reach_core.jsontext import Json
from reach_core.specs import Path

LEFT_OUT = object()


class Merged(NamedTuple):
    value: Json
    # Where both changed one value. The merged value has mine, and this has theirs.
    clashes: dict[Path, Json]


def merge(opened: Json, mine: Json, theirs: Json, path: Path = ()) -> Merged:
    if theirs in (opened, mine):
        return Merged(mine, {})
    if mine == opened:
        return Merged(theirs, {})
    if not all(isinstance(each, dict) for each in (opened, mine, theirs)):
        return Merged(mine, {path: None if theirs is LEFT_OUT else theirs})
    merged = Merged({}, {})
    for key in theirs | mine:
        was, my, their = (each.get(key, LEFT_OUT) for each in (opened, mine, theirs))
        part = merge(was, my, their, (*path, key))
        merged.clashes.update(part.clashes)
        if part.value is not LEFT_OUT:
            merged.value[key] = part.value
    return merged
