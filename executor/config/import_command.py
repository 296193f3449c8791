"""What `import-openapi`, `import-mcp` and `import-grpc` share."""

from typing import Any, ClassVar

from django.core.management.base import CommandError, CommandParser

from executor.config import importing
from executor.config.import_reports import ImportOrder
from executor.config.plans import COMMAND_LINE
from reach_core.commands import ReachCommand
from reach_core.jsontext import Document
from reach_core.specs import Invalid
from registry.importers.base import Catalogue, ImportFailed


class ImportCommand(ReachCommand):
    connector_type: ClassVar[str]

    def settings(self, options: dict[str, Any]) -> Document:
        """The connector's settings that the command's own options give. None is left out."""
        return {}

    def catalogue(self, order: ImportOrder, options: dict[str, Any]) -> Catalogue:
        return importing.discover(order)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--connector",
            required=True,
            metavar="NAME",
            help="made if it is missing; the id of each tool starts with it",
        )
        parser.add_argument("--auth", metavar="CREDENTIAL", help="the connector's credential")
        parser.add_argument(
            "--only",
            action="append",
            metavar="PATTERN",
            help="a tool's id or an operation, with * wildcards; may be repeated",
        )
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")
        parser.add_argument(
            "--overwrite",
            action="store_true",
            help="give up your edits to what was imported; what you added stays",
        )
        parser.add_argument(
            "--prune", action="store_true", help="delete the tools of operations that vanished"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        given = {"type": self.connector_type, "auth": options["auth"], **self.settings(options)}
        order = ImportOrder(
            options["connector"],
            {key: value for key, value in given.items() if value is not None},
            COMMAND_LINE,
            only=options["only"],
            overwrite=options["overwrite"],
            prune=options["prune"],
        )
        run = importing.preview if options["dry_run"] else importing.carry_out
        try:
            report = run(order, self.catalogue(order, options))
        except (ImportFailed, Invalid) as error:
            raise CommandError(f"Nothing was imported.\n{error}") from None
        self.stdout.write("\n".join(report.lines()))
        if options["dry_run"]:
            self.stdout.write("This was a dry run: nothing was saved.")
