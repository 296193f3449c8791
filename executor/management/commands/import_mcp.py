from typing import Any

from django.core.management.base import CommandParser

from executor.config.import_command import ImportCommand
from reach_core.jsontext import Document


class Command(ImportCommand):
    help = "Make a tool of each tool of an MCP server."
    connector_type = "mcp"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "server",
            nargs="*",
            help="its URL, or after -- a program with its arguments; by default the connector's",
        )
        parser.add_argument(
            "--auth-variable",
            metavar="NAME",
            help="the environment variable in which a program gets the credential's token",
        )
        super().add_arguments(parser)

    def settings(self, options: dict[str, Any]) -> Document:
        match options["server"]:
            case [url] if "://" in url:
                server = {"url": url}
            case command:
                server = {"command": command or None}
        return server | {"auth_variable": options["auth_variable"]}
