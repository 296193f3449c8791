"""Beat re-reads the tools of MCP servers. What has changed waits here until ops accept it.

A description is a prompt for every model that sees it, so no server may rewrite its own.
"""

import time
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from django.db import transaction

from audit import journal
from audit.entries import Entry
from executor import notices, snapshot, threads
from executor.config import importing
from executor.config.applying import apply
from executor.config.import_reports import ImportOrder, Item
from executor.config.plans import Author
from executor.snapshot import Snapshot
from reach_core.jsontext import Document, Json, digest, dumps, map_strings, reader
from reach_core.specs import Invalid
from reach_core.stores import redis_client, redis_key, release_database
from registry.importers.base import Catalogue, ImportFailed, Skipped
from registry.models import Connector
from registry.versions import changing_configuration

THE_GATEWAY = Author("the gateway")
KEPT_SECONDS = 30 * 86400
MARK_CHARACTERS = 16


@dataclass
class Reading:
    at: float = 0
    # Why the last attempt failed. The catalogue is then from an earlier one, if any.
    failure: str = ""
    catalogue: Catalogue | None = None
    # The marks of the changes that ops have been told of.
    told: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Change:
    item: Item
    before: Document

    @property
    def mark(self) -> str:
        """Names exactly this change, so that nobody accepts one that they have not seen."""
        return digest(self.before, self.item.merged)[:MARK_CHARACTERS]


@dataclass
class Server:
    row: Connector
    reading: Reading
    changes: list[Change] = field(default_factory=list)
    not_imported: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def watched(config: Snapshot) -> list[Connector]:
    names = {tool.row.connector for tool in config.tools.values() if tool.row.type == "mcp"}
    return [config.backends.connectors[name] for name in sorted(names) if name]


def reread_due() -> None:
    """Each on a thread of its own, so that a server that hangs holds up no other."""
    for row in watched(snapshot.current()):
        if redis_client().set(_key(row, "not_due"), 1, nx=True, ex=importing.DISCOVERY_SECONDS + 5):
            threads.in_background(reread, row)


def reread(row: Connector) -> None:
    seconds = vars(snapshot.current().backends.connection(row.name))["refresh_seconds"]
    if row.imported_tools.exists():
        release_database()
        redis_client().set(_key(row, "reading"), dumps(_read_anew(row)), ex=KEPT_SECONDS)
    redis_client().set(_key(row, "not_due"), 1, px=round(seconds * 1000))


def review(row: Connector, reading: Reading | None = None) -> Server:
    """The last reading, held against the tools as they are now."""
    server = Server(row, reading or _last_reading(row))
    if server.reading.catalogue:
        report = importing.preview(_order(row, THE_GATEWAY), server.reading.catalogue)
        tools, server.skipped = snapshot.current().tools, report.skipped
        for item in report.items:
            if item.state in ("changed", "vanished") and item.tool_id in tools:
                server.changes.append(Change(item, tools[item.tool_id].row.document()))
            elif item.state == "new":
                server.not_imported.append(item.operation)
    return server


def accept(rows: Collection[Connector], marks: Collection[str], author: Author) -> list[Change]:
    """All or nothing. Raises `ImportFailed` or `Invalid`."""
    accepted: list[Change] = []
    with changing_configuration():
        for server in map(review, rows):
            chosen = [change for change in server.changes if change.mark in marks]
            _carry_out(server, [change.item for change in chosen], author)
            accepted += chosen
        if stale := sorted(set(marks) - {change.mark for change in accepted}):
            raise ImportFailed(f"No change {stale[0]} is waiting. It may have changed again.")
    snapshot.refresh()
    return accepted


def laid_bare(value: Json) -> Json:
    """With the characters spelt out that a model reads and a person cannot see."""

    def spelt(letter: str) -> str:
        is_hidden = unicodedata.category(letter)[0] == "C" and letter not in "\n\t"
        return f"<U+{ord(letter):04X}>" if is_hidden else letter

    return map_strings(
        value, lambda text: text if text.isprintable() else "".join(map(spelt, text))
    )


def _carry_out(server: Server, items: list[Item], author: Author) -> None:
    changed = {item.operation for item in items if item.merged}
    if changed and (catalogue := server.reading.catalogue):
        offered = [each for each in catalogue.tools if each.operation in changed]
        report = importing.carry_out(_order(server.row, author), Catalogue(offered))
        if report.skipped:
            raise ImportFailed(f"{report.skipped[0].operation}: {report.skipped[0].reason}")
    if vanished := [item.tool_id for item in items if not item.merged]:
        apply({"tools": dict.fromkeys(vanished)}, author)


def _read_anew(row: Connector) -> Reading:
    last = _last_reading(row)
    try:
        reading = Reading(time.time(), "", importing.discover(_order(row, THE_GATEWAY)), last.told)
        if dumps(reading.catalogue) != dumps(last.catalogue):
            changes = review(row, reading).changes
            _tell(row, [change.item.tool_id for change in changes if change.mark not in last.told])
            reading.told = [change.mark for change in changes]
    except (ImportFailed, Invalid) as failure:
        return replace(last, at=time.time(), failure=str(failure))
    return reading


def _tell(row: Connector, tool_ids: list[str]) -> None:
    if not tool_ids:
        return
    text = f"The MCP server {row.name} has changed {len(tool_ids)} of its tools."
    about = {"connector": row.name, "tools": tool_ids}
    with transaction.atomic():
        journal.commit(Entry(kind="alert", status="changed", details={"message": text, **about}))
        notices.notify("mcp.changed", text, about, "/admin/mcp-changes/")


def _last_reading(row: Connector) -> Reading:
    return reader(Reading)(redis_client().get(_key(row, "reading")) or b"{}")


def _order(row: Connector, author: Author) -> ImportOrder:
    return ImportOrder(row.name, {"type": "mcp"}, author)


def _key(row: Connector, kind: str) -> str:
    """A connector that has been edited may lead to another server, and is read again at once."""
    return redis_key(f"mcp:{kind}:{row.pk}:{row.revision}")
