"""Makes tools of what an importer found, through the same validation as every other change."""

import re
import time
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from importlib import import_module

from executor import snapshot
from executor.config.advice import is_advice
from executor.config.applying import apply
from executor.config.import_reports import ImportOrder, Item, Report, State
from executor.config.merging import differences, merge, overwrite
from executor.config.planning import check, plan
from executor.config.plans import MOST_PROBLEMS, Edits, Plan
from executor.config.rights import Forbidden
from executor.scrubbing import scrub
from executor.snapshot import Snapshot
from executor.switches import switch
from policies import staff
from policies.patterns import PatternIndex
from reach_core.jsontext import Document, dumps, loads
from reach_core.specs import Invalid, Problem
from reach_core.stores import release_database
from reach_core.words import shorten, storable
from registry import models
from registry.connectors.base import Connection
from registry.connectors.errors import ConnectorError
from registry.connectors.pool import connected
from registry.importers.base import Catalogue, ImportFailed, Offered, ServerImporter, Skipped
from registry.importers.naming import tool_ids
from registry.versions import changing_configuration

DISCOVERY_SECONDS = 60
MOST_DESCRIPTION_CHARACTERS = 4000


def server_importer(connector_type: str) -> ServerImporter:
    try:
        importer: ServerImporter = import_module(f"registry.importers.{connector_type}").IMPORTER
    except ImportError as error:
        raise ImportFailed(f"The {connector_type} importer cannot be loaded: {error}.") from None
    return importer


def authorised_connection(order: ImportOrder) -> Connection:
    """The connector as it would be, if its author may make it so and use it. Saves nothing."""
    document = connector_document(snapshot.refresh(), order, {})
    planned = check({"connectors": {order.connector: document}}, order.author)
    user, row = order.author.user, planned.before.backends.connectors.get(order.connector)
    if user and row and not staff.may(user, "use", row):
        raise ImportFailed(f"You may not make tools on the connector {order.connector}.")
    # What follows is a wait for someone else's server.
    release_database()
    return planned.after.backends.connection(order.connector)


def discover(order: ImportOrder) -> Catalogue:
    """Asks the connector's server what it offers."""
    connection = authorised_connection(order)
    importer, deadline = server_importer(connection.type), time.time() + DISCOVERY_SECONDS
    try:
        connector = connected(connection, deadline)
        catalogue = importer.discover(connector, deadline)
    except ConnectorError as error:
        raise ImportFailed(error.message) from None
    secrets = set(connector.secrets())
    catalogue.tools = [replace(each, tool=scrub(each.tool, secrets)) for each in catalogue.tools]
    return catalogue


def preview(order: ImportOrder, catalogue: Catalogue) -> Report:
    """Raises `Invalid` or `ImportFailed` if nothing can be imported."""
    return _Import(order, catalogue).run(save=False)


def carry_out(order: ImportOrder, catalogue: Catalogue) -> Report:
    # Held from the merge to the save, so that an edit made in between is not lost.
    with changing_configuration():
        report = _Import(order, catalogue).run(save=True)
    snapshot.refresh()
    return report


def connector_document(config: Snapshot, order: ImportOrder, suggested: Document) -> Document:
    row = config.backends.connectors.get(order.connector)
    stored = row.document() if row else {}
    if row and stored["type"] != order.settings["type"]:
        raise ImportFailed(f"The connector {order.connector} is of type {stored['type']}.")
    return suggested | stored | order.settings


class _Import:
    def __init__(self, order: ImportOrder, catalogue: Catalogue) -> None:
        self.order, self.config = order, snapshot.refresh()
        self.connector = connector_document(self.config, order, catalogue.connector)
        self.connector |= catalogue.settled
        earlier = models.ImportedTool.objects.filter(connector__name=order.connector)
        self.earlier = {row.tool_id: row for row in earlier}
        self.report = Report([], list(catalogue.skipped), list(catalogue.notes))
        self.report.address = catalogue.settled.get("base_url", "")
        self.report.items = list(self._items(catalogue))
        _choose(self.report.items, order)

    def run(self, save: bool) -> Report:
        if not any(item.chosen for item in self.report.items):
            return self.report
        planned = self._attempt_until_valid(save)
        chosen = [item for item in self.report.items if item.chosen]
        granted_by_tag = self._read_plan(planned, chosen)
        if save and chosen:
            self._remember(chosen)
            for row in models.Tool.objects.filter(name__in=granted_by_tag):
                switch(row, self.order.author.name, off=True)
        return self.report

    def _items(self, catalogue: Catalogue) -> Iterator[Item]:
        known = {row.operation: row.tool_id for row in self.earlier.values()}
        offered = [replace(each, operation=storable(each.operation)) for each in catalogue.tools]
        ids = tool_ids(self.order.connector, offered, known)
        for each in offered:
            tool = self.config.tools.get(tool_id := ids[each.operation])
            if tool and tool.row.connector != self.order.connector and tool_id not in self.earlier:
                reason = f"Its id, {tool_id}, belongs to a tool of another connector."
                self.report.skipped.append(Skipped(each.operation, reason))
            else:
                yield self._item(tool_id, each)
        present = {*ids.values(), *(known.get(each.operation) for each in catalogue.skipped)}
        for tool_id, row in self.earlier.items():
            if tool_id not in present and tool_id in self.config.tools:
                yield Item(tool_id, row.operation, "vanished")

    def _item(self, tool_id: str, offered: Offered) -> Item:
        theirs, last = _as_tool(self.order.connector, tool_id, offered), self.earlier.get(tool_id)
        state: State = "deleted" if last else "new"
        item = Item(tool_id, offered.operation, state, theirs, theirs, notes=list(offered.notes))
        if tool := self.config.tools.get(tool_id):
            ours, base = tool.row.document(), loads(last.document) if last else {}
            # Rules name tags, so after the first import only ops change them.
            base.pop("tags", None)
            theirs = {key: held for key, held in theirs.items() if key != "tags"}
            item.merged, item.declined = merge(base, ours, theirs)
            if self.order.overwrite:
                item.merged, item.declined = overwrite(base, ours, theirs), []
            item.differences = differences(ours, item.merged)
            item.state = "changed" if item.differences else "unchanged"
            item.action = tool.action
        return item

    def _attempt_until_valid(self, save: bool) -> Plan:
        """A tool that is refused is set aside with the reason, and blocks no other."""
        while True:
            chosen = {item.tool_id: item for item in self.report.items if item.chosen}
            tools = {name: i.merged for name, i in chosen.items() if i.state != "unchanged"}
            edits: Edits = {"connectors": {self.order.connector: self.connector}, "tools": tools}
            try:
                return (apply if save else plan)(edits if chosen else {}, self.order.author)
            except Invalid as invalid:
                reasons = _reasons_by_tool(invalid, tools.keys())
            for name, reason in reasons.items():
                self.report.skipped.append(Skipped(chosen[name].operation, shorten(reason, 400)))
            self.report.items = [i for i in self.report.items if i.tool_id not in reasons]

    def _read_plan(self, planned: Plan, chosen: list[Item]) -> list[str]:
        """Returns the new tools that a rule would allow for a tag that their source gave them."""
        for change in planned.changes:
            if change.section.name == "connectors":
                self.report.connector_change = str(change)
        for note in planned.notes:
            if is_advice(note):
                self.report.advice.append(str(note))
            # Each POST would be said to be a write, which its row shows already.
            elif note.path[:1] != ("tools",):
                self.report.notes.append(str(note))
        grants = [rule for rule in planned.after.rulebook.rules if rule.allowed]
        index = PatternIndex(rule.resources for rule in grants)
        by_id: Counter[str] = Counter()
        granted_by_tag = []
        for item in chosen:
            if tool := planned.after.tools.get(item.tool_id):
                item.action = tool.action
            if tool and item.state in ("new", "deleted"):
                for_id = index.find([item.tool_id])
                by_id.update(grants[position].name for position in for_id)
                if for_tags := index.find(tool.names) - for_id:
                    granted_by_tag.append(item.tool_id)
                    rule = grants[min(for_tags)].name
                    item.notes.append(f"It starts switched off, since {rule} allows its tag.")
        self.report.notes += [
            f"The rule {rule} already names {count} of the new tools by id."
            for rule, count in by_id.items()
        ]
        return granted_by_tag

    def _remember(self, chosen: list[Item]) -> None:
        connector = models.Connector.objects.get(name=self.order.connector)
        connector.imported_tools.filter(tool_id__in=[item.tool_id for item in chosen]).delete()
        models.ImportedTool.objects.bulk_create(
            models.ImportedTool(
                connector=connector,
                tool_id=item.tool_id,
                operation=item.operation,
                document=dumps(item.offered).decode(),
            )
            for item in chosen
            if item.offered
        )


def _choose(items: list[Item], order: ImportOrder) -> None:
    patterns = list(order.only or ())
    index, used = PatternIndex([pattern] for pattern in patterns), set[int]()
    for item in items:
        used |= (naming := index.find([item.tool_id, item.operation]))
        wanted = item.state != "deleted" if order.only is None else bool(naming)
        item.chosen = wanted and (item.state != "vanished" or order.prune)
    if idle := [pattern for position, pattern in enumerate(patterns) if position not in used]:
        raise ImportFailed(f"No operation that can be imported matches {idle[0]!r}.")


def _reasons_by_tool(invalid: Invalid, edited: Collection[str]) -> dict[str, str]:
    """Raises it again if any of it is about something else, such as the connector."""
    # An author who is refused this much lacks a right, which is no fault of single operations.
    if isinstance(invalid, Forbidden) and len(invalid.problems) >= MOST_PROBLEMS:
        raise Forbidden(invalid.problems[:3])
    reasons: dict[str, str] = {}
    for problem in invalid.problems:
        match problem.path:
            case ("tools", str(name), *inner) if name in edited:
                reasons.setdefault(name, str(Problem(tuple(inner), problem.message)))
            case _:
                raise invalid
    return reasons


def _as_tool(connector: str, tool_id: str, offered: Offered) -> Document:
    """A source names no resource, and its tags stand under the connector's name."""
    tool: Document = {"tool_id": tool_id, **offered.tool}
    tool.pop("resource", None)
    if title := _line(tool.pop("name", None) or ""):
        tool["name"] = title
    tool["description"] = shorten(tool.get("description") or "", MOST_DESCRIPTION_CHARACTERS)
    tool["tags"] = [_line(f"{connector}/{tag}") for tag in tool.get("tags", ())]
    tool["transport"] = {"connector": connector} | tool.get("transport", {})
    normal: Document = loads(dumps({key: each for key, each in tool.items() if each is not None}))
    return normal


def _line(text: str) -> str:
    return shorten(re.sub(r"[\s\x00-\x1f]+", " ", text).strip(), 256)
