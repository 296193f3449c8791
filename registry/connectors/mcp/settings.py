from typing import Annotated, Self

from pydantic import Field, model_validator

from reach_core.specs import Line
from registry.addresses import HttpUrl
from registry.connectors.base import Operation
from registry.connectors.command.settings import ProgramConnection, Text
from registry.connectors.http.settings import PlainHeaderName

ONLY_FOR_A_PROGRAM = {"folder", "environment", "auth_variable"}
ONLY_FOR_A_URL = {"headers", "tls"}


class McpConnection(ProgramConnection):
    url: HttpUrl | None = None
    """The server's Streamable HTTP endpoint, such as https://wiki.internal/mcp."""
    headers: dict[PlainHeaderName, Text] = {}
    """Sent with every request. Secrets belong in auth."""
    command: Annotated[list[Text], Field(min_length=1)] | None = None
    """In place of a url: a program in REACH_COMMANDS that serves stdio, then its arguments."""
    refresh_seconds: float = Field(60, ge=1, le=7 * 86400)
    """How often the server's list of tools is read, to notice changes."""
    errors_change_nothing: bool = False
    """A write that answers isError has had no effect. Otherwise it ends unknown."""
    text_is_json: bool = False
    """A result that is one JSON text counts as fields, so a field filter applies to it."""

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("Give either a url or a command.")
        foreign = ONLY_FOR_A_PROGRAM if self.url else ONLY_FOR_A_URL
        if given := sorted(key for key in foreign if getattr(self, key)):
            way = "url" if self.url else "command"
            raise ValueError(f"A server with a {way} has no {' or '.join(given)}.")
        if self.command:
            self.require_passable_credential()
        return self


class McpOperation(McpConnection, Operation):
    tool: Line
    """The tool's name at the server."""
    server_hints: dict[str, bool] = {}
    """What the server says of the tool, such as readOnlyHint. It is shown, and decides nothing."""
