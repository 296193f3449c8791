"""The index of one set of tools. Callers that may use the same tools share it."""

import threading
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import chain, islice
from weakref import WeakValueDictionary

from registry.search.embeddings import configured_model
from registry.search.entries import Entry, entry_for
from registry.search.ranking import Ranker
from registry.tools import Tool

# Over all the catalogues that a process keeps. The one in use stays, however large.
MOST_TOOLS_KEPT = 40_000
LEAST_TOOLS_COUNTED = 20

_catalogues: dict[tuple[Tool, ...], "Catalogue"] = {}
# By a row's revision. An entry lasts as long as a catalogue holds it, so a change reuses the rest.
_entries: WeakValueDictionary[str, Entry] = WeakValueDictionary()
_lock = threading.Lock()


class Catalogue:
    def __init__(self, tools: tuple[Tool, ...]) -> None:
        self.tools = tools
        self._building = threading.Lock()
        self._ranker: Ranker | None = None

    def search(
        self,
        query: str,
        limit: int,
        history: Mapping[str, int],
        wanted: Callable[[Tool], bool] | None = None,
    ) -> list[Tool]:
        """`history` counts the caller's calls of each tool."""
        positions, query = self._positions, query.strip()
        uses = {positions[name]: count for name, count in history.items() if name in positions}
        ranking = self.ranker().rank(query, uses)
        named = [positions[query]] if query in positions else []
        part_of_id = (n for name, n in positions.items() if query and query.lower() in name.lower())
        matches = chain(named, (n for n in ranking.matches if n not in named))
        for order in (matches, part_of_id, ranking.most_used):
            if found := list(islice(filter(wanted, map(self.tools.__getitem__, order)), limit)):
                return found
        return []

    def ranker(self) -> Ranker:
        """Built on first use. Only searches of these same tools wait for it."""
        with self._building:
            if self._ranker is None:
                self._ranker = Ranker([_entry(tool) for tool in self.tools], configured_model())
                _forget_the_least_recent()
            return self._ranker

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {tool.tool_id: position for position, tool in enumerate(self.tools)}


def catalogue_of(tools: tuple[Tool, ...]) -> Catalogue:
    with _lock:
        _catalogues[tools] = _catalogues.pop(tools, None) or Catalogue(tools)
        return _catalogues[tools]


def _entry(tool: Tool) -> Entry:
    """From the stored document, since compiling every tool would take far more time and memory."""
    if entry := _entries.get(tool.row.revision):
        return entry
    # Lets calls run. Python would keep each waiting 5 ms after every read of a socket.
    time.sleep(0)
    return _entries.setdefault(tool.row.revision, entry_for(tool.row.document()))


def _forget_the_least_recent() -> None:
    with _lock:
        kept = 0
        for tools in reversed(list(_catalogues)):
            if kept and kept + len(tools) > MOST_TOOLS_KEPT:
                del _catalogues[tools]
            kept += max(len(tools), LEAST_TOOLS_COUNTED)
