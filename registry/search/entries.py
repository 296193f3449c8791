"""What search keeps of one tool: the weight of each of its terms."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reach_core.jsontext import Document
from registry.schemas.walking import walk
from registry.search.terms import terms_of

NAME_WEIGHT = 2.0
TAG_WEIGHT = 1.5
ARGUMENT_WEIGHT = 0.5
# An imported schema can list thousands of values, which would say nothing of what the tool is for.
MOST_ARGUMENT_CHARACTERS = 4000
MOST_VALUES = 30


@dataclass(slots=True, weakref_slot=True)
class Entry:
    # Terms are kept as their hashes, so that there is no vocabulary to hold or to clean.
    terms: NDArray[np.int64]
    weights: NDArray[np.float32]


def entry_for(tool: Document) -> Entry:
    weights: Counter[int] = Counter()
    for text, weight in (
        (f"{tool['tool_id']} {tool.get('name') or ''}", NAME_WEIGHT),
        (tool.get("description") or "", 1.0),
        (" ".join(tool.get("tags") or ()), TAG_WEIGHT),
        (" ".join(_about_arguments(tool))[:MOST_ARGUMENT_CHARACTERS], ARGUMENT_WEIGHT),
    ):
        for term in terms_of(text):
            weights[hash(term)] += weight
    return Entry(np.fromiter(weights, np.int64), np.fromiter(weights.values(), np.float32))


def hashes(terms: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, terms), np.int64)


def _about_arguments(tool: Document) -> Iterator[str]:
    hidden = tool.get("inject") or ()
    for path, part in walk(tool.get("input_schema")):
        if path[:1] == ("properties",) and path[1] in hidden:
            continue
        name = path[-1] if path[-2:-1] == ("properties",) else None
        said = (name, part.get("description"), *part.get("enum", ())[:MOST_VALUES])
        yield from (text for text in said if isinstance(text, str))
