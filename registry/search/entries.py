"""What search keeps of one tool: the weight of each of its terms."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from reach_core.jsontext import Document
from registry.schemas.walking import walk
from registry.search.terms import terms_of, words_of

NAME_WEIGHT = 2.0
TAG_WEIGHT = 1.5
ARGUMENT_WEIGHT = 0.5
# An imported schema can list thousands of values, which would say nothing of what the tool is for.
MOST_ARGUMENT_CHARACTERS = 4000
MOST_VALUES = 30
MOST_GIST_CHARACTERS = 500


@dataclass(slots=True, weakref_slot=True)
class Entry:
    # Terms are kept as their hashes, so that there is no vocabulary to hold or to clean.
    terms: NDArray[np.int64]
    weights: NDArray[np.float32]
    # What an embedding model reads, and what it made of that.
    gist: str
    vector: NDArray[np.float16] | None = None


def entry_for(tool: Document) -> Entry:
    weights: defaultdict[int, float] = defaultdict(float)
    names, description = f"{tool['tool_id']} {tool.get('name') or ''}", tool.get("description", "")
    tags = " ".join(tool.get("tags") or ())
    for text, weight in (
        (names, NAME_WEIGHT),
        (description, 1.0),
        (tags, TAG_WEIGHT),
        (" ".join(_about_arguments(tool))[:MOST_ARGUMENT_CHARACTERS], ARGUMENT_WEIGHT),
    ):
        for term in chain(*terms_of(text)):
            weights[hash(term)] += weight
    gist = f"{' '.join(words_of(names))}: {description} {tags}"[:MOST_GIST_CHARACTERS]
    return Entry(np.fromiter(weights, np.int64), np.fromiter(weights.values(), np.float32), gist)


def _about_arguments(tool: Document) -> Iterator[str]:
    hidden = tool.get("inject") or ()
    for path, part in walk(tool.get("input_schema")):
        if path[:1] == ("properties",) and path[1] in hidden:
            continue
        name = path[-1] if path[-2:-1] == ("properties",) else None
        said = (name, part.get("description"), *part.get("enum", ())[:MOST_VALUES])
        yield from (text for text in said if isinstance(text, str))
