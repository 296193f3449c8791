"""The contract between an importer and `executor.config.importing`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from reach_core.jsontext import Document


class ImportFailed(Exception):
    """Nothing can be imported. The message tells ops why."""


@dataclass(frozen=True)
class Offered:
    """One operation, as a tool."""

    # What the source knows it by, such as GET /pets/{id}. Unique within a catalogue.
    operation: str
    # Any text. The tool's id is made of the connector's name and this.
    name: str
    # The tool as it would be written, without `tool_id` and `transport.connector`.
    tool: Document
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Skipped:
    operation: str
    reason: str


@dataclass
class Catalogue:
    tools: list[Offered] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    # Settings that the source suggests for its connector. Whatever ops have set comes first.
    connector: Document = field(default_factory=dict)
    # Settings that the importer worked out from ops' own, and which take their place.
    settled: Document = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ServerImporter:
    """Asks a live server. `registry.importers.TYPE.IMPORTER` is the one for a connector type."""

    # The connector's setting that holds the server's address.
    address_key: str
    # From the connected connector and a deadline. Raises `ImportFailed` or a `ConnectorError`.
    discover: Callable[[Any, float], Catalogue]
