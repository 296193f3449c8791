"""The tools that come with a connector's type, as a plug-in declares them."""

from collections.abc import Container, Iterator
from contextlib import suppress

from executor.config.plans import Edits
from reach_core.jsontext import Document
from reach_core.specs import Invalid
from registry.connectors.types import connector_class


def with_declared_tools(edits: Edits, leaving: Container[str] = ()) -> Edits:
    """For the edits' connectors, other than `leaving`. A tool that is written out wins."""
    declared = {
        tool["tool_id"]: tool
        for name, connector in edits.get("connectors", {}).items()
        if connector and name not in leaving
        for tool in _tools_of(name, connector)
    }
    if not declared:
        return edits
    tools = edits.get("tools", {})
    return edits | {"tools": tools | {name: tools.get(name) or declared[name] for name in declared}}


def _tools_of(name: str, connector: Document) -> Iterator[Document]:
    # An unknown type is reported at the connector, when that is judged.
    with suppress(Invalid):
        for tool in connector_class(connector.get("type")).tools:
            transport = {"connector": name, **tool.get("transport", {})}
            yield tool | {"tool_id": f"{name}.{tool['tool_id']}", "transport": transport}
