"""One page of a list, a table, a map or a text. The pages of a part add up to that part."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from executor.shaping.cuts import Cut
from executor.shaping.outlines import Outline
from executor.shaping.places import find, length_of, main_part, unit_of
from executor.shaping.times import with_iso_times
from executor.shaping.tokens import QUARTERS, cost, fits
from executor.shaping.trimming import trim
from reach_core.jsontext import Json
from reach_core.specs import Path
from registry.schemas.walking import at

# What a pair of brackets costs, and a comma or a colon.
BRACKETS, SEPARATOR = cost([]), cost([0, 0]) - cost([0]) - cost(0)


class Window(NamedTuple):
    # Without a path, a page is the whole result with a slice of its main part.
    path: str = ""
    offset: int = 0
    limit: int | None = None


class Page(NamedTuple):
    data: Json
    main: Cut
    others: list[Cut]


def page_of(data: Json, window: Window, outline: Outline, tokens: int | None) -> Page:
    """Raises LookupError for a path that leads nowhere. A page always holds at least one item."""
    if window.path:
        path, part = find(data, window.path)
        return _slice(part, path, window, outline, tokens)
    path, others = main_part(data), []
    part = at(data, path)
    # What stands around the main part comes with each page, unless it would take half of it.
    wrapper = with_iso_times(_placed(data, path, 0), outline, outline.zone)
    if tokens is not None and path and not fits(wrapper, tokens // 2):
        wrapper, others = _placed({}, path, 0), [Cut((), "fields", 1, len(data))]
    if tokens is not None and path:
        tokens -= cost(wrapper) // QUARTERS + 1
    page = _slice(part, path, window, outline, tokens)
    return Page(_placed(wrapper, path, page.data), page.main, page.others + others)


def _slice(part: Json, path: Path, window: Window, whole: Outline, tokens: int | None) -> Page:
    outline, zone = whole.at(path), whole.zone
    if not isinstance(part, dict | list):
        part = with_iso_times(part, outline, zone)
    length = length_of(part)
    start = min(window.offset, length)
    stop = min(start + (window.limit or length), length)
    data: Json
    others: list[Cut] = []
    if isinstance(part, str):
        data = part[start:stop] if tokens is None else _prefix(part[start:stop], tokens)
    elif isinstance(part, dict | list):
        steps = islice(part, start, stop) if isinstance(part, dict) else range(start, stop)
        entries = ((n, with_iso_times(part[n], outline.part(n), zone)) for n in steps)
        taken, others = _take(entries, tokens, path, outline)
        data = dict(taken) if isinstance(part, dict) else [item for _, item in taken]
    else:
        return Page(part, Cut(path, "items", 1, 1, 1), [])
    return Page(data, Cut(path, unit_of(part), len(data), length, start + len(data)), others)


def _take(
    entries: Iterator[tuple[Json, Json]], tokens: int | None, path: Path, outline: Outline
) -> tuple[list[tuple[Json, Json]], list[Cut]]:
    """Whole entries while they fit. One that is too large even alone is trimmed."""
    if tokens is None:
        return list(entries), []
    taken: list[tuple[Json, Json]] = []
    room = tokens * QUARTERS - BRACKETS
    for step, item in entries:
        room -= SEPARATOR + (cost(step) + SEPARATOR if isinstance(step, str) else 0)
        if (needed := cost(item)) > room:
            if taken:
                break
            trimmed = trim(item, max(room // QUARTERS, 0), outline.part(step), at=(*path, step))
            return [(step, trimmed.data)], trimmed.cuts
        room -= needed
        taken.append((step, item))
    return taken, []


def _prefix(text: str, tokens: int) -> str:
    lengths = range(1, min(len(text), tokens * QUARTERS) + 1)
    return text[: max(bisect_right(lengths, tokens * QUARTERS, key=lambda n: cost(text[:n])), 1)]


def _placed(wrapper: Json, path: Path, part: Json) -> Json:
    if not path:
        return part
    return wrapper | {path[0]: _placed(wrapper.get(path[0], {}), path[1:], part)}
