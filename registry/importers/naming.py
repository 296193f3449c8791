"""Ids for imported tools, which stay the same from one import to the next."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from reach_core.jsontext import digest
from registry.importers.base import Offered

MOST_CHARACTERS = 128
MARK_CHARACTERS = 6


def tool_ids(
    connector: str, offered: Sequence[Offered], known: Mapping[str, str]
) -> dict[str, str]:
    """The id of each operation. `known` holds those of earlier imports, which are kept."""
    ids = {each.operation: known[each.operation] for each in offered if each.operation in known}
    wanted = {
        each.operation: f"{connector}_{_id_part(each.name)}"
        for each in offered
        if each.operation not in ids
    }
    claims = Counter([*ids.values(), *wanted.values()])
    for operation, tool_id in wanted.items():
        # Rivals are all marked, so that the order of a description decides nothing.
        if claims[tool_id] > 1 or len(tool_id) > MOST_CHARACTERS or tool_id == f"{connector}_":
            stem = tool_id[: MOST_CHARACTERS - MARK_CHARACTERS - 1].removesuffix("_")
            tool_id = f"{stem}_{digest(operation)[:MARK_CHARACTERS]}"
        ids[operation] = tool_id
    return ids


def _id_part(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_")
