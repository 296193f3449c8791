from typing import Any

from django.core.management.base import CommandError, CommandParser

from executor import snapshot
from executor.config.applying import apply
from executor.config.declared import with_declared_tools
from executor.config.documents import with_pruning
from executor.config.files import FileError, Files
from executor.config.planning import plan
from executor.config.plans import COMMAND_LINE
from executor.config.whatif import what_if
from reach_core.commands import ReachCommand
from reach_core.specs import Invalid


class Command(ReachCommand):
    help = "Load configuration from YAML or JSON files, all or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="- reads standard input")
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")
        parser.add_argument(
            "--prune",
            action="store_true",
            help="in each section that the files have, delete the entries that they do not",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            files = Files(options["files"])
        except FileError as error:
            raise CommandError(error) from None
        # Loaded here, it is loaded once, and not while others wait for the lock.
        config = snapshot.refresh()
        edits = with_pruning(files.edits, config) if options["prune"] else files.edits
        edits = with_declared_tools(edits)
        try:
            planned = (plan if options["dry_run"] else apply)(edits, COMMAND_LINE)
        except Invalid as invalid:
            problems = "\n".join(map(files.describe, invalid.problems))
            raise CommandError(f"Nothing was changed.\n{problems}") from None
        for change in planned.changes:
            self.stdout.write(str(change))
        for note in planned.notes:
            self.stdout.write(f"note: {note}")
        if not planned.changes:
            self.stdout.write("No changes.")
        elif options["dry_run"]:
            for line in what_if(planned).lines():
                self.stdout.write(line)
            self.stdout.write("This was a dry run: nothing was saved.")
