"""An inverted index, scored by BM25."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from registry.search.entries import TERM_MASK, WEIGHT_BITS, WEIGHT_MASK, WEIGHT_UNIT, Entry

Scores = NDArray[np.float64]

SATURATION = 1.5
LENGTH_EFFECT = 0.75


class Lexicon:
    """All postings in one sorted array, where those of one term lie side by side."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.size = len(entries)
        self._postings = np.frombuffer(bytearray().join(e.postings for e in entries), np.int64)
        positions = np.arange(self.size, dtype=np.int32) << WEIGHT_BITS
        self._postings |= positions.repeat([len(entry.postings) for entry in entries])
        self._postings.sort()
        lengths = np.array([entry.length for entry in entries])
        relative_lengths = lengths / (lengths.mean() or 1)
        self._damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * relative_lengths)

    def scores(self, query: Mapping[str, float]) -> Scores:
        """For each tool, from the weight of each term in the query."""
        if not query:
            return np.zeros(self.size)
        terms = np.fromiter(map(hash, query), np.int64) & TERM_MASK
        starts = self._postings.searchsorted(terms, "left")
        stops = self._postings.searchsorted(terms | ~TERM_MASK, "right")
        holders = stops - starts
        rarity = np.log(1 + (self.size - holders + 0.5) / (holders + 0.5))
        worth = rarity * np.fromiter(query.values(), np.float64)
        found = np.concatenate([self._postings[a:b] for a, b in zip(starts, stops, strict=True)])
        tools, weights = (found & ~TERM_MASK) >> WEIGHT_BITS, (found & WEIGHT_MASK) * WEIGHT_UNIT
        scores = weights / (weights + self._damping[tools]) * worth.repeat(holders)
        return np.bincount(tools, scores, self.size).astype(np.float64, copy=False)
