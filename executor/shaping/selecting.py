"""The `fields` that a caller asks for: dotted paths, or the columns of a table."""

from itertools import islice

from executor.shaping.places import is_attachment, is_table
from policies.filtering import keep_fields
from reach_core.jsontext import Json
from reach_core.words import shorten

RECORDS_SAMPLED = 20
MOST_NAMES = 30


def select(data: Json, fields: tuple[str, ...] | None) -> Json:
    if not fields or not isinstance(data, dict | list):
        return data
    return _of_table(data, fields) if is_table(data) else keep_fields(data, fields)[0]


def about_missing(data: Json, fields: tuple[str, ...] | None) -> str:
    """A sentence to append when a field was asked for that the result does not have."""
    if not fields or type(data) not in (dict, list) or is_attachment(data):
        return ""
    if is_table(data):
        known: list[str] = data["columns"]
        missing = [name for name in fields if not _columns(known, (name,)) and name not in data]
    else:
        missing = [name for name in fields if _lacks(data, name.split("."))]
        known = list(dict.fromkeys(islice(_names(data), 1000))) if missing else []
    if not missing:
        return ""
    names = shorten(", ".join(known[:MOST_NAMES]), 300)
    return f" It has no field {shorten(', '.join(missing), 100)}; its fields are {names or 'none'}."


def _of_table(table: Json, fields: tuple[str, ...]) -> Json:
    kept = _columns(table["columns"], fields)
    if not kept and table.keys() & fields:
        return keep_fields(table, fields)[0]
    rows = [[row[position] for position in kept] for row in table["rows"]]
    return {"columns": [table["columns"][position] for position in kept], "rows": rows}


def _columns(columns: list[str], fields: tuple[str, ...]) -> list[int]:
    """SQL folds the case of names, so a column may not be spelt as the query spelt it."""
    wanted = {name.removeprefix("rows.") for name in fields} | set(fields)
    folded = {name.lower() for name in wanted if name not in columns}
    return [n for n, name in enumerate(columns) if name in wanted or name.lower() in folded]


def _lacks(value: Json, steps: list[str]) -> bool:
    """An empty list or a null tells nothing of its fields."""
    if not steps or value is None or value == []:
        return False
    if isinstance(value, list):
        return all(_lacks(item, steps) for item in value)
    return (
        not isinstance(value, dict) or steps[0] not in value or _lacks(value[steps[0]], steps[1:])
    )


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
