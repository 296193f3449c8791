"""One line about a result: the tool's own template, or else what the result holds."""

import re
from itertools import islice

from executor.calls import Call
from executor.shaping.outlines import Outline
from executor.shaping.places import is_attachment, is_table
from executor.shaping.times import with_iso_times
from reach_core.jsontext import Document, Json, as_text
from reach_core.words import shorten
from registry.schemas.walking import at

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
MOST_CHARACTERS = 240
MOST_FIELDS = 5


def from_template(template: str, call: Call, data: Json, outline: Outline) -> str:
    """Empty if a placeholder has no value, as when a filter has removed its field."""
    own = {name: value for name, value in call.arguments.items() if name not in call.injected}
    values = {}
    for name in PLACEHOLDER.findall(template):
        path = tuple(name.split("."))
        found = _in_result(data, path, outline)
        values[name] = at(own, path) if found is None else found
    if None in values.values():
        return ""
    return one_line(PLACEHOLDER.sub(lambda name: shorten(as_text(values[name[1]]), 120), template))


def from_content(tool_id: str, data: Json, outline: Outline) -> str:
    if data is None:
        return f"{tool_id} succeeded."
    return f"{tool_id} succeeded: {one_line(shorten(_content(data, outline), MOST_CHARACTERS))}."


def one_line(text: str) -> str:
    return " ".join(text.split())


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _in_result(data: Json, path: tuple[str, ...], outline: Outline) -> Json:
    """A column's name stands for its value in the first row."""
    place: tuple[str | int, ...] = path
    if is_table(data) and path[0] in data["columns"]:
        place = ("rows", 0, data["columns"].index(path[0]), *path[1:])
    value = at(data, place)
    if outline.holds_times:
        place = tuple(int(step) if str(step).isdecimal() else step for step in place)
        return with_iso_times(value, outline.at(place), outline.zone)
    return value


def _content(data: Json, outline: Outline) -> str:
    if isinstance(data, list):
        names = f" with {', '.join(islice(data[0], 8))}" if data and type(data[0]) is dict else ""
        return counted(len(data), "record" if names else "item") + names
    if isinstance(data, str):
        long = len(data) > 100
        return f"{len(data)} characters of text, from “{data[:80]}…”" if long else f"“{data}”"
    if not isinstance(data, dict):
        return as_text(data)
    if len(data) <= 2:
        if is_attachment(data):
            about = data["attachment"]
            return f"an attachment, {about['content_type']}, of {about['size']} bytes"
        if is_table(data):
            return _table(data, outline)
    return _record(data, outline) or "an empty result"


def _table(table: Document, outline: Outline) -> str:
    columns, rows = table["columns"], table["rows"]
    if len(rows) != 1:
        return f"{counted(len(rows), 'row')} of {', '.join(columns[:12])}"
    row = with_iso_times(rows[0], outline.at(("rows", 0)), outline.zone)
    return f"1 row, {_record(dict(zip(columns, row, strict=True)), Outline())}"


def _record(record: Document, outline: Outline, levels: int = 2) -> str:
    parts = []
    for name, value in islice(record.items(), MOST_FIELDS):
        if isinstance(value, list):
            parts.append(f"{len(value)} in {name}")
        elif isinstance(value, dict):
            inner = _record(value, Outline(), levels - 1) if levels and len(record) < 4 else ""
            parts.append(f"{name} ({inner or counted(len(value), 'field')})")
        else:
            if outline.holds_times:
                value = with_iso_times(value, outline.part(name), outline.zone)
            parts.append(f"{name} {shorten(as_text(value), 40)}")
    if len(record) > MOST_FIELDS:
        parts.append(counted(len(record) - MOST_FIELDS, "more field"))
    return ", ".join(parts)
