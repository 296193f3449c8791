import os
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from audit import exporting
from audit.changes import record_change
from audit.filters import RecordFilter
from audit.integrity import checkpoints, verifying
from audit.integrity.checkpoints import Checkpoint
from audit.models import Record
from reach_core.commands import AUTHOR, ReachCommand


class Command(ReachCommand):
    help = "Export the audit log, verify it, or print a checkpoint of it."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)

        export = actions.add_parser("export", help="write records to standard output, oldest first")
        export.add_argument("--format", choices=exporting.CONTENT_TYPES, default="jsonl")
        for column in ("kind", "status", "agent", "user"):
            export.add_argument(f"--{column}")
        export.add_argument("--tool", dest="tool_id")
        export.add_argument("--trace", dest="trace_id")
        export.add_argument("--search", dest="q", metavar="TEXT", help="any text, or a call's id")
        export.add_argument(
            "--since", metavar="TIME", help="such as 2031-03-09 or 2031-03-09T08:00"
        )
        export.add_argument("--until", metavar="TIME", help="a date alone includes that day")
        export.add_argument("--after", type=int, metavar="SEQ", help="only the records after this")

        verify = actions.add_parser("verify", help="check the chain, and fail if it is broken")
        verify.add_argument(
            "--checkpoint", action="append", default=[], help="a checkpoint, or a file of them"
        )

        checkpoint = actions.add_parser("checkpoint", help="print the end of the log, to keep")
        checkpoint.add_argument(
            "--reset",
            action="store_true",
            help="give up the gateway's own checkpoint, after restoring the database",
        )

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        actions = {"export": self.export, "verify": self.verify, "checkpoint": self.checkpoint}
        actions[action](options)

    def export(self, options: dict[str, Any]) -> None:
        wanted = RecordFilter(options)
        if not wanted.is_valid():
            raise CommandError(wanted.problems())
        records = wanted.apply(Record.objects.all())
        if options["after"] is not None:
            records = records.filter(seq__gt=options["after"])
        try:
            sys.stdout.buffer.writelines(exporting.export(records, options["format"]))
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            # The reader has seen enough, as `head` does. Python would flush once more at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def verify(self, options: dict[str, Any]) -> None:
        report = verifying.verify(*(c for text in options["checkpoint"] for c in _read(text)))
        if report.problems:
            raise CommandError("\n".join(["The log is broken.", *report.problems]))
        self.stdout.write(f"The log is intact: {report.checked} records verify.")
        if report.pruned_through:
            self.stdout.write(f"Records up to {report.pruned_through} were removed by retention.")
        if report.compared:
            self.stdout.write(f"It holds the checkpoint at record {report.compared[-1]}.")
        else:
            self.stdout.write("With no checkpoint to compare, a cut-off end would not be noticed.")
        if report.too_old:
            self.stdout.write(f"Checkpoints up to record {report.too_old[-1]} are too old to use.")

    def checkpoint(self, options: dict[str, Any]) -> None:
        if options["reset"]:
            given_up = {"checkpoint": str(checkpoints.kept() or "")}
            record_change(AUTHOR, "audit", "checkpoint", given_up, None)
            checkpoints.forget()
        if (end := checkpoints.head()) is None:
            raise CommandError("The log is empty.")
        self.stdout.write(str(end))


def _read(source: str) -> list[Checkpoint]:
    try:
        is_file = not source.partition(":")[0].isdecimal()
        lines = Path(source).read_text("utf-8-sig").split() if is_file else [source]
        return [Checkpoint.read(line) for line in lines or [""]]
    except (OSError, ValueError) as error:
        raise CommandError(f"{source}: {error}") from None
