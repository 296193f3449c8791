"""Whether an agent's last hour is out of the ordinary, and whether that is news."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

HOUR = 3600
DAY = 86_400
# An episode is over when its signal has been within bounds for this long.
QUIET_SECONDS = HOUR


class Activity(NamedTuple):
    """Sixty minutes of one agent."""

    calls: int = 0
    errors: int = 0
    denials: int = 0
    result_bytes: int = 0


SIGNALS = ("volume", "errors", "denials", "data")
# Less than this is never worth a person's attention.
FLOORS = Activity(calls=60, errors=10, denials=10, result_bytes=1_000_000)
MARGIN = 2


class Habit(msgspec.Struct, frozen=True):
    """What is usual for one signal."""

    # How much of it one call brings. More calls explain more errors, and are a signal themselves.
    per_call: float
    # The most that is usual beyond that, for each hour of a weekday and then of a weekend day.
    peaks: list[int]
    # The size of the bursts that come at no particular hour.
    burst: int


class Habits(msgspec.Struct, frozen=True):
    signals: list[Habit]
    tools: frozenset[int]


class Memory(msgspec.Struct, frozen=True):
    # When each signal was last out of bounds.
    episodes: dict[str, float] = {}
    # Tools that were reported, and are not among its habits yet.
    tools: frozenset[int] = frozenset()


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    signal: str
    seen: int
    limit: int = 0
    tools: tuple[str, ...] = ()


def is_weekend(day: int) -> bool:
    """Days count from 1 January 1970, a Thursday."""
    return (day + 3) % 7 >= 5


def review(
    habits: Habits, memory: Memory, hour: Activity, tools: Mapping[int, str], now: float
) -> tuple[list[Finding], Memory]:
    """The episodes that begin now, and what to remember. `tools` are those used in the hour."""
    episodes = {name: at for name, at in memory.episodes.items() if now - at < QUIET_SECONDS}
    slot = 24 * is_weekend(int(now // DAY)) + int(now % DAY // HOUR)
    findings = []
    for signal, habit, seen, floor in zip(SIGNALS, habits.signals, hour, FLOORS, strict=True):
        usual = habit.per_call * hour.calls + habit.peaks[slot]
        if seen > (limit := round(MARGIN * usual + habit.burst + floor)):
            if signal not in episodes:
                findings.append(Finding(signal, seen, limit))
            episodes[signal] = now
    if new := tools.keys() - habits.tools - memory.tools:
        findings.append(Finding("tools", len(new), tools=tuple(sorted(tools[ref] for ref in new))))
    return findings, Memory(episodes, (memory.tools | new) - habits.tools)
