"""A time axis on which long idle stretches are folded, so that they do not flatten the work."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

# The least that a stretch of work counts for, and the least idleness that is worth a fold.
LEAST_WORK_MS = 2
LEAST_FOLD_MS = 500
# A fold's width, at most, as a share of all that is not folded.
WIDEST_FOLD = 0.12


class Knot(NamedTuple):
    """Between two knots, time runs evenly."""

    at: float
    # From 0 to 1.
    position: float
    # Whether the stretch that ends here is folded.
    folded: bool = False


def knots(work: Iterable[tuple[float, float]]) -> list[Knot]:
    """`work` holds the start and end of whatever must stay in view, instants included."""
    stretches = _merged(work)
    busy = sum(end - start for start, end in stretches)
    gaps = [(idle_from, idle_to) for (_, idle_from), (idle_to, _) in pairwise(stretches)]
    fair = _fair_share(busy, [idle_to - idle_from for idle_from, idle_to in gaps])
    folds = [(start, end) for start, end in gaps if end - start > max(2 * fair, LEAST_FOLD_MS)]
    unfolded = stretches[-1][1] - stretches[0][0] - sum(end - start for start, end in folds)
    laid, width = [Knot(stretches[0][0], 0)], 0.0
    for idle_from, idle_to in folds:
        fold_width = min(unfolded * WIDEST_FOLD, busy / len(folds))
        width += idle_from - laid[-1].at
        laid += [Knot(idle_from, width), Knot(idle_to, width + fold_width, folded=True)]
        width += fold_width
    width += stretches[-1][1] - laid[-1].at
    laid.append(Knot(stretches[-1][1], width))
    return [knot._replace(position=knot.position / width) for knot in laid]


def _fair_share(room: float, gaps: list[float]) -> float:
    """The longest that any gap may be, if together they are to fit in `room`."""
    for shorter, gap in enumerate(sorted(gaps)):
        if gap > (share := room / (len(gaps) - shorter)):
            return share
        room -= gap
    return math.inf


def _merged(intervals: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(intervals):
        end = max(end, start + LEAST_WORK_MS)
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
