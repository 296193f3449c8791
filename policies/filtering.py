"""Cuts a result down to the fields, rows and bytes that rules allow."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from reach_core.jsontext import Json, dumps

# A field maps to None if it stays whole.
Tree: TypeAlias = dict[str, "Tree | None"]

MOST_NAMES_REPORTED = 200


def covers(fields: Iterable[str], path: str) -> bool:
    return any(path == field or path.startswith(f"{field}.") for field in fields)


def common_fields(
    first: tuple[str, ...] | None, second: tuple[str, ...] | None
) -> tuple[str, ...] | None:
    """What both filters keep. None is no filter."""
    if first is None or second is None:
        return second if first is None else first
    kept = (path for path in (*first, *second) if covers(first, path) and covers(second, path))
    return tuple(dict.fromkeys(kept))


def keep_fields(
    data: dict[str, Json] | list[Json], fields: tuple[str, ...]
) -> tuple[Json, list[str]]:
    """What stays, and the paths that were removed."""
    removed: set[str] = set()
    return _keep(data, _tree(fields), "", removed), sorted(removed)[:MOST_NAMES_REPORTED]


def first_rows(data: Json, most: int) -> tuple[Json, bool]:
    """Shortens each list that is not inside a row, and says whether any was longer."""
    if isinstance(data, list):
        return data[:most], len(data) > most
    if not isinstance(data, dict):
        return data, False
    if data.keys() == {"columns", "rows"}:
        rows, cut = first_rows(data["rows"], most)
        return {"columns": data["columns"], "rows": rows}, cut
    parts = {name: first_rows(value, most) for name, value in data.items()}
    return {name: part for name, (part, _) in parts.items()}, any(cut for _, cut in parts.values())


def within_bytes(data: Json, most: int) -> tuple[Json, bool]:
    """As many rows as fit, and whether any were dropped. None if not even one row fits."""
    if len(dumps(data)) <= most:
        return data, False
    fits, too_many = 0, most
    while too_many - fits > 1:
        rows = (fits + too_many) // 2
        if len(dumps(first_rows(data, rows)[0])) <= most:
            fits = rows
        else:
            too_many = rows
    return first_rows(data, fits)[0] if fits else None, True


@lru_cache(maxsize=4096)
def _tree(fields: tuple[str, ...]) -> Tree:
    rests: dict[str, list[str]] = {}
    for field in fields:
        name, _, rest = field.partition(".")
        rests.setdefault(name, []).append(rest)
    return {name: _tree(tuple(rest)) if all(rest) else None for name, rest in rests.items()}


def _keep(data: dict[str, Json] | list[Json], tree: Tree, at: str, removed: set[str]) -> Json:
    if isinstance(data, list):
        items = [_keep(item, tree, at, removed) for item in data if isinstance(item, dict | list)]
        if len(items) < len(data):
            removed.add(f"{at.removesuffix('.')}[]")
        return items
    kept = {}
    for name, value in data.items():
        if name not in tree:
            removed.add(at + name)
        elif (branch := tree[name]) is None or value is None:
            kept[name] = value
        elif isinstance(value, dict | list):
            kept[name] = _keep(value, branch, f"{at}{name}.", removed)
        else:
            removed.add(at + name)
    return kept
