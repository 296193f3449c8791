"""The index of one set of tools. Callers that may use the same tools share it."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from weakref import WeakValueDictionary

from registry.search.embeddings import configured_model
from registry.search.entries import Entry, entry_for
from registry.search.ranking import Ranker
from registry.tools import Tool

# Over all the catalogues that a process keeps. The one in use stays, however large.
MOST_TOOLS_KEPT = 30_000
# What a smaller catalogue counts as, since each has a cost of its own.
LEAST_TOOLS_COUNTED = 20
ENTRIES_AT_A_STRETCH = 8

_catalogues: OrderedDict[tuple[Tool, ...], "Catalogue"] = OrderedDict()
# By a row's revision. An entry lasts as long as a catalogue holds it, so a change reuses the rest.
_entries: WeakValueDictionary[str, Entry] = WeakValueDictionary()
_lock = threading.Lock()


class Catalogue:
    def __init__(self, tools: tuple[Tool, ...]) -> None:
        self.tools = tools
        # Of the configuration under which it was last asked for.
        self.version = ""
        self._building = threading.Lock()
        self._entries: list[Entry] = []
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
            ranker = self._ranker
            if ranker is None:
                model = configured_model()
                self._entries = list(_entries_of(self.tools, with_gist=bool(model)))
                _make_room(self.version)
                ranker = self._ranker = Ranker(self._entries, model)
            return ranker

    def drop_index(self) -> None:
        """Its entries stay, and from those an index is quick to build."""
        self._ranker = None

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {tool.tool_id: position for position, tool in enumerate(self.tools)}


def catalogue_of(tools: tuple[Tool, ...], version: str = "") -> Catalogue:
    with _lock:
        catalogue = _catalogues.get(tools) or _catalogues.setdefault(tools, Catalogue(tools))
        _catalogues.move_to_end(tools)
        catalogue.version = version
        return catalogue


def _entries_of(tools: tuple[Tool, ...], with_gist: bool) -> Iterator[Entry]:
    """From the stored documents, since compiling every tool would take far more time and memory."""
    for position, tool in enumerate(tools):
        entry = _entries.get(tool.row.revision)
        if entry is None:
            entry = _entries[tool.row.revision] = entry_for(tool.row.document(), with_gist)
            # Hands the interpreter to other threads, or each step of a call would wait 5 ms for it.
            if position % ENTRIES_AT_A_STRETCH == 0:
                time.sleep(0)
        yield entry


def _make_room(version: str) -> None:
    """Forgets the least recent catalogues, and the indexes that a change may have outdated."""
    with _lock:
        kept = 0
        for tools, catalogue in reversed(list(_catalogues.items())):
            if kept and kept + len(tools) > MOST_TOOLS_KEPT:
                del _catalogues[tools]
            elif catalogue.version != version:
                catalogue.drop_index()
            kept += max(len(tools), LEAST_TOOLS_COUNTED)
