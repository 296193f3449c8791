"""Names with * wildcards, indexed so that a look-up does not depend on how many there are."""

from collections import defaultdict
from collections.abc import Iterable


def matches(pattern: str, name: str) -> bool:
    first, *rest = pattern.split("*")
    if not rest:
        return pattern == name
    *middle, last = rest
    start, end = len(first), len(name) - len(last)
    if start > end or not name.startswith(first) or not name.endswith(last):
        return False
    for piece in middle:
        found = name.find(piece, start, end)
        if found < 0:
            return False
        start = found + len(piece)
    return True


class PatternIndex:
    def __init__(self, patterns_by_position: Iterable[Iterable[str]]) -> None:
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, patterns in enumerate(patterns_by_position):
            for pattern in patterns:
                self._positions[pattern].append(position)
        # A wildcard pattern is filed under its longer fixed end.
        self._by_start: dict[str, list[str]] = defaultdict(list)
        self._by_end: dict[str, list[str]] = defaultdict(list)
        for pattern in self._positions:
            if "*" in pattern:
                start, end = pattern.partition("*")[0], pattern.rpartition("*")[2]
                filed = self._by_end[end] if len(end) > len(start) else self._by_start[start]
                filed.append(pattern)
        self._start_lengths = {len(start) for start in self._by_start}
        self._end_lengths = {len(end) for end in self._by_end}

    def find(self, names: Iterable[str]) -> frozenset[int]:
        """The positions that have a pattern for any of these names."""
        found: list[int] = []
        for name in names:
            candidates = [name]
            for length in self._start_lengths:
                candidates += self._by_start.get(name[:length], ())
            for length in self._end_lengths:
                candidates += self._by_end.get(name[-length:], ())
            for pattern in candidates:
                if pattern in self._positions and matches(pattern, name):
                    found += self._positions[pattern]
        return frozenset(found)
