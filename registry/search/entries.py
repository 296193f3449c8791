"""What search keeps of one tool: the weight of each of its terms."""

from array import array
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


# A posting is one 64-bit number: the high bits of a term's hash, the tool's position in its
# catalogue, and the term's weight in that tool. So there is no vocabulary to hold or to clean.
POSITION_BITS, WEIGHT_BITS = 20, 8
TERM_MASK = -1 << (POSITION_BITS + WEIGHT_BITS)
WEIGHT_MASK = (1 << WEIGHT_BITS) - 1
WEIGHT_UNIT = 0.5


@dataclass(slots=True, weakref_slot=True)
class Entry:
    # One for each term, with the position left at 0.
    postings: "array[int]"
    # The sum of the weights.
    length: float
    # What an embedding model reads, and what it made of that.
    gist: str = ""
    vector: NDArray[np.float16] | None = None


def entry_for(tool: Document, with_gist: bool) -> Entry:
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
            weights[hash(term) & TERM_MASK] += weight
    postings = [term | min(round(w / WEIGHT_UNIT), WEIGHT_MASK) for term, w in weights.items()]
    entry = Entry(array("q", postings), sum(weights.values()))
    if with_gist:
        entry.gist = f"{' '.join(words_of(names))}: {description} {tags}"[:MOST_GIST_CHARACTERS]
    return entry


def _about_arguments(tool: Document) -> Iterator[str]:
    hidden = tool.get("inject") or ()
    for path, part in walk(tool.get("input_schema")):
        if path[:1] == ("properties",) and path[1] in hidden:
            continue
        name = path[-1] if path[-2:-1] == ("properties",) else None
        said = (name, part.get("description"), *part.get("enum", ())[:MOST_VALUES])
        yield from (text for text in said if isinstance(text, str))
