from typing import Any

from django.core.management.base import CommandParser

from executor.config.import_command import ImportCommand
from executor.config.import_openapi import openapi_catalogue
from executor.config.import_reports import ImportOrder
from reach_core.jsontext import Document
from registry.importers.base import Catalogue
from registry.importers.openapi.sources import from_file, is_url


class Command(ImportCommand):
    help = "Make a tool of each operation in an OpenAPI 2.0, 3.0 or 3.1 description."
    connector_type = "http"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", metavar="FILE_OR_URL", help="- reads standard input")
        super().add_arguments(parser)
        parser.add_argument(
            "--base-url", metavar="URL", help="where the API is, in place of the description's"
        )

    def settings(self, options: dict[str, Any]) -> Document:
        return {"base_url": options["base_url"]}

    def catalogue(self, order: ImportOrder, options: dict[str, Any]) -> Catalogue:
        source = options["source"]
        return openapi_catalogue(order, source if is_url(source) else from_file(source))
