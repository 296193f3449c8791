"""Reads a query: the tasks in it, and the weight of each term that it could be matched by."""

import re
from collections import defaultdict
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from registry.search.terms import is_ideographic, runs_of, terms_of

MOST_CHARACTERS = 2000
MOST_TASKS = 12
PARTIAL_WEIGHT = 0.4
SYNONYM_WEIGHT = 0.3
BETWEEN_TASKS = re.compile(
    r"(?<=[.?!;])\s+|[。？！；\n]|, and |\b(?:then|also|finally|additionally)\b"
    r"|然后|另外|同时|并且|接着|最后",
    re.IGNORECASE,
)


class Weights(NamedTuple):
    whole: dict[str, float]
    partial: dict[str, float]


def tasks_in(query: str) -> list[str]:
    """The sentences and clauses of a query that has several. Each may need a tool of its own."""
    tasks = [part for part in BETWEEN_TASKS.split(query) if terms_of(part).whole]
    return tasks[:MOST_TASKS] if len(tasks) > 1 else []


def weights_of(text: str) -> Weights:
    terms, thesaurus = terms_of(text), _thesaurus()
    # The thesaurus has Chinese words of three characters too.
    triples = [r[n : n + 3] for r in runs_of(text) if is_ideographic(r) for n in range(len(r) - 2)]
    words = (*terms.whole, *terms.partial, *triples)
    synonyms = {term: SYNONYM_WEIGHT for word in words for term in thesaurus.get(word, ())}
    return Weights(
        synonyms | dict.fromkeys(terms.whole, 1.0), dict.fromkeys(terms.partial, PARTIAL_WEIGHT)
    )


def usual_term(term: str) -> str:
    """The same for all the terms of a group of synonyms."""
    return min(_thesaurus().get(term, [term]))


@cache
def _thesaurus() -> dict[str, set[str]]:
    synonyms: dict[str, set[str]] = defaultdict(set)
    for line in files(__package__).joinpath("thesaurus.txt").read_text("utf-8").splitlines():
        words = [] if line.startswith("#") else line.split()
        group = {term for word in words for term in terms_of(word).whole}
        for word in words:
            synonyms[word if is_ideographic(word) else terms_of(word).whole[0]] |= group
    return dict(synonyms)
