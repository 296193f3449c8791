"""Joins two sets of changes to one document: ops' own, and an import's or a colleague's."""

from dataclasses import dataclass
from typing import Any

from reach_core.jsontext import Json
from reach_core.specs import Path
from reach_core.words import place, quote

ABSENT: Any = object()


@dataclass(frozen=True)
class Difference:
    path: Path
    old: Json
    new: Json

    def __str__(self) -> str:
        if self.old is ABSENT:
            return f"{place(self.path)}: added {quote(self.new, 120)}"
        if self.new is ABSENT:
            return f"{place(self.path)}: removed"
        return f"{place(self.path)}: {quote(self.old, 120)} becomes {quote(self.new, 120)}"


def merge(base: Json, ours: Json, theirs: Json, path: Path = ()) -> tuple[Json, list[Difference]]:
    """The merged value, and their changes that were not taken because ours differ."""
    if theirs in (base, ours):
        return ours, []
    if ours == base:
        return theirs, []
    if isinstance(ours, dict) and isinstance(theirs, dict):
        base = base if isinstance(base, dict) else {}
        merged, declined = {}, []
        for key in ours | theirs:
            was, mine, offered = (side.get(key, ABSENT) for side in (base, ours, theirs))
            value, conflicts = merge(was, mine, offered, (*path, key))
            declined += conflicts
            if value is not ABSENT:
                merged[key] = value
        return merged, declined
    if path[-1:] == ("required",) and all(map(_is_names, (base, ours, theirs))):
        return _merged_names(*([] if side is ABSENT else side for side in (base, ours, theirs))), []
    return ours, [Difference(path, ours, theirs)]


def overwrite(base: Json, ours: Json, theirs: Json) -> Json:
    """The source's value, with the keys that only ops have added."""
    if not isinstance(ours, dict) or not isinstance(theirs, dict):
        return theirs
    base = base if isinstance(base, dict) else {}
    added = {key: held for key, held in ours.items() if key not in base}
    return added | {key: overwrite(base.get(key), ours.get(key), theirs[key]) for key in theirs}


def differences(old: Json, new: Json, path: Path = ()) -> list[Difference]:
    if old == new:
        return []
    if not isinstance(old, dict) or not isinstance(new, dict):
        return [Difference(path, old, new)]
    return [
        found
        for key in old | new
        for found in differences(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    ]


def _merged_names(base: list[Json], ours: list[Json], theirs: list[Json]) -> list[Json]:
    kept = [name for name in ours if name in theirs or name not in base]
    return kept + [name for name in theirs if name not in base and name not in kept]


def _is_names(value: Json) -> bool:
    return value is ABSENT or isinstance(value, list)
