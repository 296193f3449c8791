"""Makes a tool of each tool of an MCP server."""

from reach_core.jsontext import Document
from registry.connectors.mcp.connector import McpConnector
from registry.importers.base import Catalogue, Offered, ServerImporter, Skipped
from registry.schemas.adopting import adopt

CLAIMS_TO_READ = "The server says that it only reads. Set action: read if that is so."
NEEDS_TASKS = "It runs only as an MCP task, which the official client does not support."


def discover(connector: McpConnector, deadline: float) -> Catalogue:
    catalogue = Catalogue()
    for listed in connector.list_tools(deadline):
        if (listed.get("execution") or {}).get("taskSupport") == "required":
            catalogue.skipped.append(Skipped(listed["name"], NEEDS_TASKS))
            continue
        try:
            catalogue.tools.append(_offered(listed))
        except ValueError as error:
            catalogue.skipped.append(Skipped(listed["name"], str(error)))
    return catalogue


def _offered(listed: Document) -> Offered:
    annotations = listed.get("annotations") or {}
    hints = {key: value for key, value in annotations.items() if isinstance(value, bool)}
    output_schema = listed.get("outputSchema")
    tool = {
        "name": listed.get("title") or annotations.get("title"),
        "description": listed.get("description"),
        "input_schema": adopt(listed["inputSchema"]),
        "output_schema": adopt(output_schema) if output_schema else None,
        "transport": {"tool": listed["name"]} | ({"server_hints": hints} if hints else {}),
    }
    notes = (CLAIMS_TO_READ,) if hints.get("readOnlyHint") else ()
    return Offered(listed["name"], listed["name"], tool, notes)


IMPORTER = ServerImporter("url", discover)
