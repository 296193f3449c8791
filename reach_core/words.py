"""Small pieces of the sentences that people and models read."""

import difflib
from collections.abc import Iterable

from reach_core.jsontext import Json, dumps, well_formed

# difflib is quadratic, so only the likeliest names reach it.
MOST_NAMES_COMPARED = 100


def nearest(word: str, names: Iterable[str], most: int = 1, cutoff: float = 0.6) -> list[str]:
    word = word[:128].lower()
    spellings = {name.lower(): name for name in names}
    pairs = {word[start : start + 2] for start in range(len(word))}
    likeliest = list(spellings)
    if len(likeliest) > MOST_NAMES_COMPARED:
        likeliest.sort(key=lambda name: (-sum(pair in name for pair in pairs), len(name)))
    matches = difflib.get_close_matches(word, likeliest[:MOST_NAMES_COMPARED], most, cutoff)
    return [spellings[match] for match in matches]


def did_you_mean(word: str, names: Iterable[str], most: int = 1) -> str:
    """A sentence to append, with its leading space, or nothing."""
    matches = nearest(word, names, most)
    return f" Did you mean {' or '.join(map(repr, matches))}?" if matches else ""


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def quote(value: Json, most: int = 80) -> str:
    return shorten(dumps(value).decode(), most)


def storable(text: str) -> str:
    """Text that a Postgres column accepts."""
    return (text if text.isascii() else well_formed(text)).replace("\0", "\ufffd")


def place(path: Iterable[str | int]) -> str:
    """("items", 0, "sku") as items[0].sku."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).removeprefix(".")
