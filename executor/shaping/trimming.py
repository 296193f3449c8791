"""Cuts a value down to a budget, by its structure. What stays is a part of it, unaltered."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from executor.shaping.cuts import Cut
from executor.shaping.outlines import Outline
from executor.shaping.places import (
    MOST_FIELDS_OF_A_RECORD,
    is_attachment,
    is_table,
    length_of,
    unit_of,
)
from executor.shaping.times import iso_time
from executor.shaping.tokens import QUARTERS, count_tokens
from reach_core.jsontext import Document, Json, dumps
from reach_core.specs import Path

MOST_ROWS = 50
# Shorter text may be an id or an address, which is worse than useless when it is cut.
LEAST_CHARACTERS = 80


class Caps(NamedTuple):
    characters: int
    rows: int = MOST_ROWS
    # For a list inside a row.
    inner_items: int = MOST_ROWS
    fields: int = MOST_FIELDS_OF_A_RECORD
    levels: int = 32


class Trimmed(NamedTuple):
    data: Json
    cuts: list[Cut]


def trim(
    value: Json,
    tokens: int,
    outline: Outline,
    zone: str | None = None,
    *,
    at: Path = (),
    asked: bool = False,
    overhead: Callable[[Trimmed], int] = lambda trimmed: 0,
) -> Trimmed:
    """The loosest trimming that fits, with the `overhead` of saying what was cut.

    Fields that the outline does not declare go first, unless the caller `asked` for them.
    """
    trimmer, ladder = _Trimmer(value, tokens, zone, asked), list(_ladder(tokens))
    best = Trimmed(None, [Cut(at, unit_of(value), 0, length_of(value))])
    # A binary search that tries the loosest first, since that usually fits.
    low, high, step = 0, len(ladder), 0
    while low < high:
        trimmed = trimmer.under(ladder[step], outline, at)
        if trimmed and count_tokens(trimmed.data) + overhead(trimmed) <= tokens:
            best, high = trimmed, step
        else:
            low = step + 1
        step = (low + high) // 2
    return best


def _ladder(tokens: int) -> Iterator[Caps]:
    """From loose to tight: what a model misses least goes first."""
    caps = Caps(tokens * QUARTERS)
    yield caps
    for name, floor in (
        *(("characters", 400), ("inner_items", 10), ("characters", 200), ("inner_items", 3)),
        *(("rows", 3), ("characters", LEAST_CHARACTERS), ("inner_items", 1), ("rows", 1)),
        *(("fields", 8), ("levels", 2), ("fields", 1), ("characters", 0), ("levels", 0)),
    ):
        while (cap := getattr(caps, name)) > floor:
            caps = caps._replace(**{name: max(floor, cap - 1 - cap // 20)})
            yield caps


class _Overflow(Exception):
    """It cannot fit, so the rest need not be looked at."""


class _Trimmer:
    def __init__(self, value: Json, tokens: int, zone: str | None, asked: bool) -> None:
        self.value, self.tokens, self.zone, self.asked = value, tokens, zone, asked
        self.is_table = is_table(value)
        self.likenesses: dict[int, list[int]] = {}

    def under(self, caps: Caps, outline: Outline, at: Path) -> Trimmed | None:
        self.caps, self.room, self.start = caps, self.tokens * QUARTERS, len(at)
        self.cuts: dict[tuple[object, ...], Cut] = {}
        try:
            if self.is_table:
                data = self._table(self.value, outline, at)
            else:
                data = self._visit(self.value, outline, at, caps.rows)
        except _Overflow:
            return None
        return Trimmed(data, list(self.cuts.values()))

    def _visit(self, value: Json, outline: Outline, path: Path, most: int) -> Json:
        self._spend(2)
        if isinstance(value, dict | list):
            if value and len(path) - self.start >= self.caps.levels:
                self._note(Cut(path, unit_of(value), 0, len(value)))
                return type(value)()
            if isinstance(value, dict):
                return self._object(value, outline, path, most)
            return [
                self._visit(value[n], outline.part(n), (*path, n), self.caps.inner_items)
                for n in self._positions(value, path, most)
            ]
        value = iso_time(value, self.zone) if outline.is_time else value
        return self._text(value, path) if isinstance(value, str) else value

    def _text(self, text: str, path: Path) -> str:
        most = max(self.caps.characters, LEAST_CHARACTERS * (len(path) > self.start))
        self._spend(min(len(text), most))
        if len(text) > most:
            self._note(Cut(path, "characters", most, len(text), most))
        return text[:most]

    def _object(self, value: Document, outline: Outline, path: Path, most: int) -> Document:
        if is_attachment(value):
            # Part of a file is of no use, and base64 tells a model nothing.
            about = dict(value["attachment"])
            length = length_of(about.pop("base64"))
            self._note(Cut((*path, "attachment", "base64"), "characters", 0, length))
            return {"attachment": about}
        is_map = len(value) > MOST_FIELDS_OF_A_RECORD
        declares = outline.fields and not outline.other_fields and not self.asked
        declared = [name for name in value if name in outline.fields] if declares else []
        names = list(islice(declared or value, most if is_map and not declared else None))
        names = names[: self.caps.fields]
        if len(names) < len(value):
            left_out = () if is_map else [name for name in value if name not in names]
            read_on = 0 if declared else len(names)
            self._note(Cut(path, "fields", len(names), len(value), read_on, left_out))
        self._spend(sum(map(len, names)))
        most = self.caps.inner_items if is_map else most
        return {n: self._visit(value[n], outline.part(n), (*path, n), most) for n in names}

    def _table(self, table: Document, outline: Outline, at: Path) -> Document:
        columns, rows, cells = table["columns"], table["rows"], outline.at(("rows", 0))
        declared = [
            n for n, cell in enumerate(cells.cells[: len(columns)]) if cell and not self.asked
        ]
        kept = (declared or range(len(columns)))[: self.caps.fields]
        if len(kept) < len(columns):
            left_out = [name for n, name in enumerate(columns) if n not in kept]
            self._note(Cut((*at, "columns"), "items", len(kept), len(columns), 0, left_out))
        inner = self.caps.inner_items
        return {
            "columns": [columns[n] for n in kept],
            "rows": [
                [self._visit(rows[r][n], cells.part(n), (*at, "rows", r, n), inner) for n in kept]
                for r in self._positions(rows, (*at, "rows"), self.caps.rows)
            ],
        }

    def _positions(self, items: list[Json], path: Path, most: int) -> Sequence[int]:
        """The first items of a list, or the first of each kind if its records mostly repeat."""
        if id(items) not in self.likenesses:
            self.likenesses[id(items)] = _first_alike(items)
        alike = self.likenesses[id(items)]
        if not alike:
            if len(items) > most:
                self._note(Cut(path, "items", most, len(items), most))
            return range(min(most, len(items)))
        firsts = list(dict.fromkeys(alike))
        covered = firsts[most] if most < len(firsts) else len(alike)
        counts = Counter(alike[:covered])
        repeats = list(counts.values()) if len(counts) < covered else []
        self._note(Cut(path, "items", len(counts), len(items), covered, repeats=repeats))
        return list(counts)

    def _note(self, cut: Cut) -> None:
        """Cuts of the same field in several items of a list are told as one."""
        in_table = self.is_table and len(cut.path) > self.start + 2
        column = cut.path[self.start + 2] if in_table else None
        key = (cut.unit, column, *(step if isinstance(step, str) else 0 for step in cut.path))
        if self.cuts.setdefault(key, cut) is not cut:
            self.cuts[key].others += 1

    def _spend(self, least_cost: int) -> None:
        self.room -= least_cost
        if self.room < 0:
            raise _Overflow


def _first_alike(items: list[Json]) -> list[int]:
    """For each leading record, where its first twin is. Empty unless most of them are repeats."""
    firsts: dict[bytes, int] = {}
    alike = []
    for position, item in enumerate(items if len(items) > 2 else ()):
        if not isinstance(item, dict):
            break
        # As text, since Python holds 1 and true to be equal.
        first = firsts.setdefault(dumps(item), position)
        if len(firsts) > MOST_ROWS:
            break
        alike.append(first)
    return alike if len(alike) > 2 * len(set(alike)) else []
