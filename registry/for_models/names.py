"""Names that OpenAI, Anthropic and Gemini all accept."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from reach_core.jsontext import digest

MOST_CHARACTERS = 64
SAFE_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
SAFE_ARGUMENT_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
COMPARISONS = {"<=": "_lte", ">=": "_gte", "!=": "_ne", "<": "_lt", ">": "_gt"}


@lru_cache(maxsize=32768)
def safe_name(tool_id: str) -> str:
    """It depends on the id alone, so no other tool's coming or going can change it."""
    return tool_id if SAFE_TOOL_NAME.fullmatch(tool_id) else _marked(tool_id)


def aliases_for(names: Iterable[str], reserved: Collection[str] = ()) -> dict[str, str]:
    """A safe alias for each name that needs one, unlike every other name in any letter case."""
    names = list(dict.fromkeys(names))
    wanted = {name: _plain(name) for name in names if not SAFE_ARGUMENT_NAME.fullmatch(name)}
    claims: dict[str, int] = {}
    for name in (*names, *reserved, *wanted.values()):
        claims[name.lower()] = claims.get(name.lower(), 0) + 1
    return {
        name: alias
        if claims[alias.lower()] == 1 and SAFE_ARGUMENT_NAME.fullmatch(alias)
        else _marked(name)
        for name, alias in wanted.items()
    }


def _plain(name: str) -> str:
    name = re.sub("|".join(COMPARISONS), lambda found: COMPARISONS[found[0]] + "_", name)
    name = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return f"_{name}" if name[:1].isdigit() else name


def _marked(name: str) -> str:
    """With a hash of the real name at its end, which keeps it distinct."""
    mark = "_" + digest(name)[:8]
    return (_plain(name) or "name")[: MOST_CHARACTERS - len(mark)] + mark
