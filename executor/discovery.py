"""Finds tools among those that one caller may use."""

from collections.abc import Callable, Collection

from executor import access, snapshot, usage
from policies.callers import Caller
from registry.tools import Tool


def listed(caller: Caller) -> tuple[Tool, ...]:
    config = snapshot.current()
    access.active_agent(config, caller)
    return config.listed_tools(config.directory.subject(caller))


def search(caller: Caller, query: str, limit: int = 5, *, tags: Collection[str] = ()) -> list[Tool]:
    """Best first. When nothing matches, the caller's most used tools."""
    # Here, so that a process that never searches never loads numpy.
    from registry.search.catalogues import catalogue_of

    tools = listed(caller)
    if not tools:
        return []
    history = usage.history_of(caller.agent)
    catalogue = catalogue_of(tools, snapshot.current().version)
    return catalogue.search(query, limit, history, tagged(tags) if tags else None)


def tagged(tags: Collection[str]) -> Callable[[Tool], bool]:
    """Whether a tool has all of these tags, in any letter case."""
    wanted = set(map(str.casefold, tags))
    return lambda tool: wanted.issubset(map(str.casefold, tool.row.tags))
