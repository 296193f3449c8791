"""The median time of something that one caller does again and again."""

import time
from statistics import median
from typing import NamedTuple

LEAST_RUNS, MOST_RUNS = 3, 50
PATIENCE_SECONDS = 0.15


class Timing(NamedTuple):
    feature: str
    size: str
    seconds: float


def once(action, is_right):
    began = time.perf_counter()
    answer = action()
    seconds = time.perf_counter() - began
    assert is_right(answer), f"A wrong answer: {str(getattr(answer, 'text', answer))[:1000]}"
    return seconds


def typical(action, is_right):
    """The first run is checked and not counted: it opens connections and fills caches."""
    once(action, is_right)
    times = []
    while len(times) < LEAST_RUNS or (len(times) < MOST_RUNS and sum(times) < PATIENCE_SECONDS):
        times.append(once(action, is_right))
    return median(times)
