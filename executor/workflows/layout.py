"""Places a workflow's steps in columns, so that every arrow points right and crosses no step."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

WIDTH, COLUMN_GAP, ROW_GAP, MARGIN = 212, 48, 20, 4
# The room that an arrow gets in a column that it passes through.
LANE = 8


class Box(NamedTuple):
    x: int
    y: int
    height: int

    @property
    def middle(self) -> int:
        return self.y + self.height // 2


class Arrow(NamedTuple):
    source: str
    target: str
    # In SVG's notation.
    path: str


class Layout(NamedTuple):
    boxes: dict[str, Box]
    arrows: list[Arrow]
    width: int
    height: int


# A step in its own column, or the lane of its arrows in a later one.
Place = tuple[str, int]


def lay_out(waits: Mapping[str, list[str]], heights: Mapping[str, int]) -> Layout:
    """`waits` lists each step after those that it waits for."""
    direct = _without_implied(waits)
    column: dict[str, int] = {}
    fed_by: dict[Place, list[Place]] = {}
    for name, sources in direct.items():
        column[name] = max((column[source] + 1 for source in sources), default=0)
        fed_by[name, column[name]] = [(source, column[name] - 1) for source in sources]
        for source in sources:
            for passed in range(column[source] + 1, column[name]):
                fed_by[source, passed] = [(source, passed - 1)]
    sizes = {(name, at): heights[name] if at == column[name] else LANE for name, at in fed_by}
    placed = _stacked(fed_by, sizes)
    arrows = []
    for name, sources in direct.items():
        for source in sources:
            through = [placed[source, at] for at in range(column[source], column[name])]
            arrows.append(Arrow(source, name, _path(through, placed[name, column[name]])))
    return Layout(
        {name: placed[name, at] for name, at in column.items()},
        arrows,
        max(box.x for box in placed.values()) + WIDTH + MARGIN,
        max(box.y + box.height for box in placed.values()) + MARGIN,
    )


def _without_implied(waits: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Where c waits for b and b for a, an arrow from a to c would say nothing new."""
    before: dict[str, set[str]] = {}
    direct = {}
    for name, sources in waits.items():
        implied = set().union(*(before[source] for source in sources))
        before[name] = implied | set(sources)
        direct[name] = [source for source in sources if source not in implied]
    return direct


def _stacked(fed_by: Mapping[Place, list[Place]], sizes: Mapping[Place, int]) -> dict[Place, Box]:
    """Each column is centred, and ordered by where its arrows come from."""
    columns: dict[int, list[Place]] = defaultdict(list)
    for place in fed_by:
        columns[place[1]].append(place)
    tall = {at: sum(sizes[each] + ROW_GAP for each in places) for at, places in columns.items()}
    placed: dict[Place, Box] = {}
    for at, places in sorted(columns.items()):
        places.sort(key=lambda each: fmean([placed[it].middle for it in fed_by[each]] or [0]))
        y = MARGIN + (max(tall.values()) - tall[at]) // 2
        for place in places:
            placed[place] = Box(MARGIN + at * (WIDTH + COLUMN_GAP), y, sizes[place])
            y += sizes[place] + ROW_GAP
    return placed


def _path(through: list[Box], target: Box) -> str:
    strokes = [f"M{through[0].x + WIDTH} {through[0].middle}"]
    for box, following in zip(through, [*through[1:], target], strict=True):
        bend, y = following.x - COLUMN_GAP // 2, following.middle
        strokes.append(f"H{box.x + WIDTH}C{bend} {box.middle} {bend - 4} {y} {following.x - 8} {y}")
    return "".join(strokes) + f"H{target.x - 1}"
