"""Reads an OpenAPI description in the light of what its connector already is."""

from executor import snapshot
from executor.config.import_reports import ImportOrder
from executor.config.importing import authorised_connection
from registry.connectors.http.settings import HttpConnection
from registry.importers.base import Catalogue
from registry.importers.openapi import sources
from registry.importers.openapi.operations import read_catalogue
from registry.importers.openapi.servers import Destination


def openapi_catalogue(order: ImportOrder, source: sources.Source | str) -> Catalogue:
    """`source` is a description that has been read, or its URL."""
    connection, config = authorised_connection(order), snapshot.current()
    assert isinstance(connection, HttpConnection)
    if isinstance(source, str):
        source = sources.from_url(source, connection)
    stored = config.backends.connectors.get(order.connector)
    own_urls = (
        tool.row.document()["transport"].get("base_url")
        for tool in config.tools.values()
        if tool.row.connector == order.connector
    )
    destination = Destination(
        given_url=connection.base_url if "base_url" in order.settings else None,
        stored_url=stored.document().get("base_url") if stored else None,
        credential=connection.auth,
        known_origins={sources.origin(url) for url in own_urls if url},
    )
    return read_catalogue(source, destination)
