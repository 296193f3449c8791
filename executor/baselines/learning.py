"""An agent's habits, from its hourly history."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from executor.baselines.detecting import Habit, Habits, is_weekend

Numbers: TypeAlias = NDArray[np.float64]

LEAST_DAYS = 7
MOST_DAYS = 28
# From here on even a weekly job has been seen twice, so what was seen once is no habit.
DAYS_TO_DOUBT = 15
# The sixty minutes before now lie in this hour and the last. One more each way allows for drift
# and for summer time.
NEARBY_HOURS = (-2, -1, 0, 1)
BURST_ABOVE = 1.5


def learn(history: Numbers, first_day: int, tools: Iterable[int]) -> Habits | None:
    """`history` is indexed by day, by hour, then like an `Activity`. None if it is too short."""
    if len(history) < LEAST_DAYS:
        return None
    weekend = np.array([is_weekend(first_day + day) for day in range(len(history))])
    calls, *others = np.moveaxis(history, 2, 0)
    signals = [_habit(calls, 0, weekend)]
    for amounts in others:
        per_call = _per_call(amounts.sum(axis=1), calls.sum(axis=1))
        signals.append(_habit(np.maximum(amounts - per_call * calls, 0), per_call, weekend))
    return Habits(signals, frozenset(tools))


def _per_call(amounts: Numbers, calls: Numbers) -> float:
    """That of the median day, which one bad day does not move."""
    active = calls > 0
    return float(np.median(amounts[active] / calls[active])) if active.any() else 0


def _habit(hours: Numbers, per_call: float, weekend: NDArray[np.bool_]) -> Habit:
    rank = -2 if len(hours) >= DAYS_TO_DOUBT else -1
    nearby = np.max([np.roll(hours, -offset) for offset in NEARBY_HOURS], axis=0)
    peaks, bursts = [], []
    for days in (~weekend, weekend):
        peaks += np.sort(nearby[days], axis=0)[rank].round().astype(int).tolist()
        above = hours[days] - BURST_ABOVE * np.median(nearby[days], axis=0)
        bursts += above.max(axis=1).tolist()
    return Habit(per_call, peaks, max(round(sorted(bursts)[rank]), 0))
