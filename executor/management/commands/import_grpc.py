import base64
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from executor.config.import_command import ImportCommand
from reach_core.jsontext import Document

MOST_BYTES = 8 * 2**20


class Command(ImportCommand):
    help = "Make a tool of each unary and server-streaming method of a gRPC server."
    connector_type = "grpc"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "target",
            nargs="?",
            help="HOST:PORT, or grpc://HOST:PORT for no TLS; by default the connector's",
        )
        parser.add_argument(
            "--descriptor-set", type=Path, metavar="FILE", help="for a server without reflection"
        )
        super().add_arguments(parser)

    def settings(self, options: dict[str, Any]) -> Document:
        path = options["descriptor_set"]
        return {"target": options["target"], "descriptor_set": path and _in_base64(path)}


def _in_base64(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}.") from None
    if len(content) > MOST_BYTES:
        raise CommandError(f"{path}: it is over {MOST_BYTES // 2**20} MB.")
    return base64.b64encode(content).decode()
