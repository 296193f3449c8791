"""An inverted index, scored by BM25."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from registry.search.entries import Entry

Scores = NDArray[np.float64]

SATURATION = 1.5
LENGTH_EFFECT = 0.75


class Lexicon:
    """Built from entries by a few array operations, so a change costs little."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.size = len(entries)
        terms = np.concatenate([entry.terms for entry in entries])
        weights = np.concatenate([entry.weights for entry in entries])
        counts = [len(entry.terms) for entry in entries]
        tools = np.repeat(np.arange(self.size, dtype=np.int32), counts)
        lengths = np.bincount(tools, weights, self.size)
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * lengths / (lengths.mean() or 1))
        order = terms.argsort()
        self._terms, holders = np.unique(terms, return_counts=True)
        self._starts = np.concatenate([[0], holders.cumsum()])
        self._tools = tools[order]
        rarity = np.log(1 + (self.size - holders + 0.5) / (holders + 0.5))
        strength = (weights / (weights + damping[tools]))[order]
        self._scores = (strength * np.repeat(rarity, holders)).astype(np.float32)

    def scores(self, weights: Mapping[str, float]) -> Scores:
        wanted = np.fromiter(map(hash, weights), np.int64)
        starts = self._starts[self._terms.searchsorted(wanted, "left")].tolist()
        stops = self._starts[self._terms.searchsorted(wanted, "right")].tolist()
        found = [
            each for each in zip(starts, stops, weights.values(), strict=True) if each[0] < each[1]
        ]
        if not found:
            return np.zeros(self.size)
        tools = np.concatenate([self._tools[start:stop] for start, stop, _ in found])
        scores = np.concatenate(
            [self._scores[start:stop] * weight for start, stop, weight in found]
        )
        return np.bincount(tools, scores, self.size).astype(np.float64, copy=False)
