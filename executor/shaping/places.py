"""Names the parts of a result, and finds the part that makes it large."""

import re
from collections.abc import Iterator

from reach_core.jsontext import Json, dumps, loads
from reach_core.specs import Path

ROOT = "$"
# An object with more fields than this is a map from ids to records, and is treated like a list.
MOST_FIELDS_OF_A_RECORD = 200
MOST_WRAPPERS = 8
PLAIN_NAME = re.compile(r'[^\s.\[\]"$]+')
STEP = re.compile(r'\.?([^.\[\]]+)|\[([0-9]{1,18})\]|\[("(?:[^"\\]|\\.)*")\]')


def is_table(data: Json) -> bool:
    if not (isinstance(data, dict) and data.keys() == {"columns", "rows"}):
        return False
    columns, rows = data["columns"], data["rows"]
    return (
        isinstance(columns, list)
        and isinstance(rows, list)
        and all(isinstance(name, str) for name in columns)
        and all(isinstance(row, list) and len(row) == len(columns) for row in rows)
    )


def is_attachment(data: Json) -> bool:
    about = data.get("attachment") if isinstance(data, dict) and len(data) == 1 else None
    return isinstance(about, dict) and about.keys() == {"content_type", "size", "base64"}


def unit_of(value: Json) -> str:
    if isinstance(value, str):
        return "characters"
    return "items" if isinstance(value, list) else "fields"


def length_of(value: Json) -> int:
    return len(value) if isinstance(value, str | list | dict) else 1


def main_part(data: Json) -> Path:
    """The largest list, map or text that is not inside a list. Offsets count its items."""
    if is_table(data):
        return ("rows",)
    parts = dict(_parts(data, ()))
    if len(parts) < 2:
        return next(iter(parts), ())
    sizes = {path: len(dumps(part)) for path, part in parts.items()}
    # Of a small result, the list is what a reader means to page, even beside a longer title.
    return max(parts, key=lambda path: sizes[path] + 1000 * isinstance(parts[path], list))


def spell(path: Path) -> str:
    """("items", 0, "a.b") as items[0]["a.b"]."""
    steps = (
        f".{step}"
        if isinstance(step, str) and PLAIN_NAME.fullmatch(step)
        else f"[{dumps(step).decode()}]"
        for step in path
    )
    return "".join(steps).removeprefix(".") or ROOT


def find(data: Json, spelt: str) -> tuple[Path, Json]:
    """The place that `spell` named, and what stands there. Raises LookupError."""
    path: list[str | int] = []
    position = int(spelt == ROOT or spelt.startswith((f"{ROOT}.", f"{ROOT}[")))
    while position < len(spelt):
        found = STEP.match(spelt, position)
        if found is None or not isinstance(data, dict | list):
            raise LookupError(spelt)
        try:
            name = loads(found[3]) if found[3] else found[1] or found[2]
            path.append(range(len(data))[int(name)] if isinstance(data, list) else name)
        except ValueError:
            raise LookupError(spelt) from None
        data, position = data[path[-1]], found.end()  # type: ignore[index]
    return tuple(path), data


def _parts(value: Json, path: Path) -> Iterator[tuple[Path, Json]]:
    is_wrapper = isinstance(value, dict) and len(value) <= MOST_FIELDS_OF_A_RECORD
    if is_wrapper and len(path) < MOST_WRAPPERS:
        for name, part in value.items():
            yield from _parts(part, (*path, name))
    elif isinstance(value, str | list | dict):
        yield path, value
