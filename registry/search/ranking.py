"""Puts tools in order for a query."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from registry.search.entries import Entry
from registry.search.lexicon import Lexicon
from registry.search.terms import terms_of


class Ranker:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.lexicon = Lexicon(entries)

    def orders(self, query: str, uses: Mapping[int, int]) -> Iterator[Iterable[int]]:
        """Positions: first of the tools that match, best first; then of all, most used first."""
        scores = self.lexicon.scores(terms_of(query))
        matches = np.flatnonzero(scores)
        yield matches[np.argsort(-scores[matches], kind="stable")]
        yield sorted(range(len(self.entries)), key=lambda position: -uses.get(position, 0))
