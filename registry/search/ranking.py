"""Puts tools in order for a query: by words, by meaning if there is a model, and by past use."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from registry.search.embeddings import Meanings, Model
from registry.search.entries import Entry
from registry.search.lexicon import Lexicon, Scores
from registry.search.queries import MOST_CHARACTERS, tasks_in, weights_of

# The whole query gives this part of a tool's score, and the task that it suits best the rest.
WHOLE_QUERY_SHARE = 0.3
# Near 0, each task's best tool counts alike, however little the task says.
TASK_STRENGTH_POWER = 0.2
MEANING_SHARE = 0.6
# The cosine from which a tool that shares no word with the query is ranked.
LEAST_RANKED = 0.15
# Nonsense reaches that too, so a query that matches no word at all needs this much.
LEAST_MATCHED = 0.36
# The most used tool gains this much: enough to win among near equals, and no more.
HISTORY_GAIN = 0.2


class Ranking(NamedTuple):
    """Positions of tools. Each order is worked out only if it is read."""

    matches: Iterator[int]
    most_used: Iterator[int]


class _Fit(NamedTuple):
    # From 0 to 1.
    scores: Scores
    # The best tool's score by words, before it was scaled.
    strength: float
    matches: bool


class Ranker:
    def __init__(self, entries: Sequence[Entry], model: Model | None = None) -> None:
        self.entries = entries
        self.lexicon = Lexicon(entries)
        self.meanings = Meanings(entries, model) if model else None

    def rank(self, query: str, uses: Mapping[int, int]) -> Ranking:
        query = query[:MOST_CHARACTERS]
        scores, _, matches = self._fit(query)
        if matches and (tasks := [self._fit(task) for task in tasks_in(query)]):
            strongest = max(task.strength for task in tasks) or 1
            best = [t.scores * (t.strength / strongest) ** TASK_STRENGTH_POWER for t in tasks]
            scores = WHOLE_QUERY_SHARE * scores + (1 - WHOLE_QUERY_SHARE) * np.max(best, axis=0)
        used = np.zeros(len(scores))
        used[list(uses)] = np.log1p(list(uses.values()))
        gained = scores * (1 + HISTORY_GAIN * _scaled(used))
        return Ranking(_best_first(gained * matches), _most_used(used, scores))

    def _fit(self, text: str) -> _Fit:
        weights = weights_of(text)
        whole = self.lexicon.scores(weights.whole)
        words = whole + self.lexicon.scores(weights.partial)
        scores, matches = _scaled(words), bool(whole.any())
        if self.meanings and (found := self.meanings.likeness(text)):
            likeness, share = found.cosines, MEANING_SHARE * found.understood
            ranked = (likeness * found.understood >= LEAST_RANKED) | (words > 0)
            scores = (1 - share) * scores + share * _scaled(likeness.clip(0)) * ranked
            matches = matches or likeness.max() * found.understood >= LEAST_MATCHED
        return _Fit(scores, words.max(), matches)


def _scaled(scores: Scores) -> Scores:
    return scores / (scores.max() or 1)


def _best_first(scores: Scores) -> Iterator[int]:
    matches = np.flatnonzero(scores)
    yield from matches[np.argsort(-scores[matches], kind="stable")]


def _most_used(used: Scores, scores: Scores) -> Iterator[int]:
    yield from np.lexsort((-scores, -used))
