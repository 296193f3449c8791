"""Finds tools so alike that a model would confuse them, without comparing every pair."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from registry import models
from registry.search.queries import usual_term
from registry.search.terms import terms_of

# Tools that are alike share their rarest terms too, so only the holders of those are compared.
RAREST_TERMS = 3
HOLDERS_COMPARED = 12
MOST_CHARACTERS = 600
SAME_DESCRIPTION = 0.85
ALIKE_OVERALL = 0.7
ALIKE_NAMES = 0.6


class _Wording(NamedTuple):
    name: tuple[str, ...]
    description: tuple[str, ...]


def twins_of(names: Iterable[str], rows: Mapping[str, models.Tool]) -> dict[str, str]:
    """For each of the named tools that has one, the public tool most like it."""
    wordings = {
        name: _wording(name, row.description[:MOST_CHARACTERS])
        for name, row in rows.items()
        if row.visibility == "public"
    }
    names = [name for name in names if name in wordings]
    wanted = {term for name in names for part in wordings[name] for term in part}
    holders = defaultdict(list)
    for name, wording in wordings.items():
        for term in wanted.intersection(wording.name + wording.description):
            holders[term].append(name)
    twins = {}
    for name in names:
        own = wordings[name]
        shared = [holders[t] for t in sorted({*own.name, *own.description}) if len(holders[t]) > 1]
        rarest = sorted(shared, key=len)[:RAREST_TERMS]
        others = {other for each in rarest for other in each[:HOLDERS_COMPARED]} - {name}
        likeness, twin = max(((_likeness(own, wordings[o]), o) for o in others), default=(0, ""))
        if likeness:
            twins[name] = twin
    return twins


def _likeness(first: _Wording, second: _Wording) -> float:
    """0 unless they could be confused."""
    described = _overlap(first.description, second.description)
    if described >= SAME_DESCRIPTION:
        return described
    if _overlap(first.name, second.name) < ALIKE_NAMES:
        return 0
    overall = _overlap(first.name + first.description, second.name + second.description)
    return overall if overall >= ALIKE_OVERALL else 0


def _overlap(first: Iterable[str], second: Iterable[str]) -> float:
    ours, theirs = set(first), set(second)
    shared = len(ours & theirs)
    return shared and shared / (len(ours) + len(theirs) - shared)


@lru_cache(maxsize=16384)
def _wording(name: str, description: str) -> _Wording:
    terms = ({intern(usual_term(t)) for t in terms_of(text).whole} for text in (name, description))
    return _Wording(*map(tuple, terms))
