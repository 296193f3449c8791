"""An inverted index, scored by BM25."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from registry.search.entries import Entry, hashes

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

    def scores(self, terms: Sequence[str]) -> Scores:
        wanted = np.unique(hashes(terms))
        first, after = (self._terms.searchsorted(wanted, side) for side in ("left", "right"))
        spans = [
            slice(*pair) for pair in zip(self._starts[first], self._starts[after], strict=True)
        ]
        if not spans:
            return np.zeros(self.size)
        tools = np.concatenate([self._tools[span] for span in spans])
        scores = np.concatenate([self._scores[span] for span in spans])
        return np.bincount(tools, scores, self.size).astype(np.float64, copy=False)
