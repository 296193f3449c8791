"""REACH_DEBUG_CONNECTOR: a log line for each attempt on one connector, whatever its type."""

import logging
from collections.abc import Collection

from django.conf import settings

from audit.masking import for_log
from executor.calls import Attempt
from executor.scrubbing import scrub
from reach_core.jsontext import Document, dumps
from reach_core.words import shorten
from registry.connectors.base import Reply, Request
from registry.connectors.errors import ConnectorError
from registry.tools import Tool

logger = logging.getLogger(__name__)
logger.setLevel(logging.DEBUG)

MOST_CHARACTERS = 8000


def is_debugged(tool: Tool) -> bool:
    names = settings.REACH_DEBUG_CONNECTOR
    return bool(names) and (tool.row.connector in names or tool.tool_id in names)


def log_attempt(
    tool: Tool,
    request: Request,
    attempt: Attempt,
    answer: Reply | ConnectorError,
    secrets: Collection[str],
) -> None:
    seen: Document = {"arguments": request.arguments}
    if isinstance(answer, ConnectorError):
        seen |= {"error": type(answer).__name__, "message": answer.message, "status": answer.status}
    # The backend's own words have not been filtered yet.
    if request.fields is not None:
        seen["withheld"] = "A field filter applies."
    elif isinstance(answer, ConnectorError):
        seen["details"] = answer.details
    else:
        seen["reply"] = "(an attachment)" if answer.opaque else answer.data
    # Only their names, since a callback's URL is a secret.
    seen |= {"headers": sorted(request.headers), "transport": tool.spec.transport}
    try:
        line = shorten(dumps(for_log(scrub(seen, secrets)).value).decode(), MOST_CHARACTERS)
    except RecursionError:
        line = "(nested too deeply)"
    logger.debug("%s call %s took %s ms: %s", tool.tool_id, request.call_id, attempt.ms, line)
