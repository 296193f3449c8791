"""The `fields` that a caller asks for: dotted paths, or the columns of a table."""

from collections.abc import Collection, Iterable
from itertools import islice

from executor.shaping.places import is_attachment, is_table
from reach_core.jsontext import Json
from reach_core.words import shorten

RECORDS_SAMPLED = 20
MOST_NAMES = 30
MOST_LEVELS = 64


def select(data: Json, fields: tuple[str, ...] | None) -> Json:
    if not fields or not isinstance(data, dict | list):
        return data
    try:
        return _of_table(data, fields) if is_table(data) else _picked(data, fields)
    except RecursionError:
        # The call has run, so a result that is too deep to pick from is left to be trimmed.
        return data


def about_missing(data: Json, fields: tuple[str, ...] | None) -> str:
    """A sentence to append when a field was asked for that the result does not have."""
    if not fields or type(data) not in (dict, list) or is_attachment(data):
        return ""
    if is_table(data):
        known: list[str] = data["columns"]
        missing = [name for name in fields if not _columns(known, (name,)) and name not in data]
    else:
        missing = [name for name in fields if _lacks(data, name)]
        known = list(dict.fromkeys(islice(_names(data), 1000))) if missing else []
    if not missing:
        return ""
    names = shorten(", ".join(known[:MOST_NAMES]), 300)
    return f" It has no field {shorten(', '.join(missing), 100)}; its fields are {names or 'none'}."


def _picked(value: Json, paths: Collection[str]) -> Json:
    """Unlike a rule's filter, a path also names a key that has dots in it, such as @odata.count."""
    if isinstance(value, list):
        return [_picked(item, paths) for item in value if isinstance(item, dict | list)]
    kept = {}
    for name, part in value.items():
        if name in paths:
            kept[name] = part
        elif (part is None or isinstance(part, dict | list)) and (inner := _below(name, paths)):
            kept[name] = part and _picked(part, inner)
    return kept


def _below(name: str, paths: Iterable[str]) -> set[str]:
    return {path[len(name) + 1 :] for path in paths if path.startswith(f"{name}.")}


def _of_table(table: Json, fields: tuple[str, ...]) -> Json:
    kept = _columns(table["columns"], fields)
    if not kept and table.keys() & fields:
        return _picked(table, fields)
    rows = [[row[position] for position in kept] for row in table["rows"]]
    return {"columns": [table["columns"][position] for position in kept], "rows": rows}


def _columns(columns: list[str], fields: tuple[str, ...]) -> list[int]:
    """SQL folds the case of names, so a column may not be spelt as the query spelt it."""
    wanted = {name.removeprefix("rows.") for name in fields} | set(fields)
    folded = {name.lower() for name in wanted if name not in columns}
    return [n for n, name in enumerate(columns) if name in wanted or name.lower() in folded]


def _lacks(value: Json, path: str, levels: int = MOST_LEVELS) -> bool:
    """An empty list or a null tells nothing of its fields."""
    if value is None or value == [] or not levels:
        return False
    if isinstance(value, list):
        return all(_lacks(item, path, levels - 1) for item in value)
    if not isinstance(value, dict):
        return True
    inner = ((part, rest) for name, part in value.items() for rest in _below(name, [path]))
    return path not in value and all(_lacks(part, rest, levels - 1) for part, rest in inner)


def _names(value: Json, prefix: str = "", levels: int = 4) -> list[str]:
    if isinstance(value, list) and levels:
        return [n for item in value[:RECORDS_SAMPLED] for n in _names(item, prefix, levels - 1)]
    if not isinstance(value, dict) or not levels:
        return []
    return [
        path
        for name, part in islice(value.items(), MOST_NAMES)
        for path in _names(part, f"{prefix}{name}.", levels - 1) or [prefix + name]
    ]
