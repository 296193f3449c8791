from typing import Any

from django.core.management.base import CommandError, CommandParser

from executor import snapshot
from executor.probing import probe_named
from reach_core.commands import ReachCommand
from reach_core.specs import Invalid


class Command(ReachCommand):
    help = "Check a connector's backend, or a tool's, without changing anything."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="CONNECTOR", help="a connector's name or a tool's id")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            seen = probe_named(snapshot.refresh(), options["name"])
        except Invalid as invalid:
            raise CommandError(invalid) from None
        if not seen.ok:
            raise CommandError(seen.message)
        self.stdout.write(f"ok: {seen.message} ({seen.ms:.0f} ms)")
