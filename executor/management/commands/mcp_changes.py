from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError, CommandParser

from executor import snapshot
from executor.config import server_changes
from executor.config.merging import ABSENT
from executor.config.plans import COMMAND_LINE
from executor.config.server_changes import Server, laid_bare
from reach_core.commands import ReachCommand
from reach_core.jsontext import dumps
from reach_core.specs import Invalid
from reach_core.words import did_you_mean, place
from registry.importers.base import ImportFailed


class Command(ReachCommand):
    help = "Show what MCP servers have changed in their tools, or accept it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("connector", nargs="?", help="by default, every MCP connector")
        parser.add_argument(
            "--accept", nargs="+", metavar="MARK", help="the marks that this command showed"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        rows = {row.name: row for row in server_changes.watched(snapshot.current())}
        if (name := options["connector"]) and name not in rows:
            raise CommandError(f"No MCP connector {name!r} has tools.{did_you_mean(name, rows)}")
        chosen = [rows[name]] if name else list(rows.values())
        try:
            if marks := options["accept"]:
                for change in server_changes.accept(chosen, marks, COMMAND_LINE):
                    self.stdout.write(f"accepted {change.item.tool_id}")
                return
            for row in chosen:
                server_changes.reread(row)
                self.stdout.write(laid_bare("\n".join(_lines(server_changes.review(row)))))
        except (ImportFailed, Invalid) as error:
            raise CommandError(f"Nothing was changed.\n{error}") from None


def _lines(server: Server) -> Iterator[str]:
    yield f"{server.row.name}: {len(server.changes)} waiting."
    if server.reading.failure:
        yield f"  It cannot be read now. {server.reading.failure}"
    for change in server.changes:
        what = "changed" if change.item.merged else "has vanished; accepting deletes it"
        yield f"  {change.mark}  {change.item.tool_id} {what}"
        # In full: the end of a long description is where an instruction would hide.
        for difference in change.item.differences:
            for sign, value in (("-", difference.old), ("+", difference.new)):
                if value is not ABSENT:
                    yield f"    {sign} {place(difference.path)}: {dumps(value).decode()}"
    yield from (f"  skipped {each.operation}: {each.reason}" for each in server.skipped)
    if server.not_imported:
        yield f"  not imported: {', '.join(server.not_imported)}"
