import re
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from reach_core.specs import Cel, Line, Spec, lower_case, scalar_as_text, upper_case
from registry.addresses import HttpUrl
from registry.connectors.base import Connection, Operation
from registry.credentials import HeaderName

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
FRAMING_HEADERS = ("host", "content-length", "transfer-encoding", "connection")
SECRET_HEADER = re.compile(r"(proxy-)?authorization|.*(api-?key|-token|-secret)", re.I)


def _plain_header(name: str) -> str:
    if SECRET_HEADER.fullmatch(name):
        raise ValueError("This header holds a secret: give it as an api_token credential in auth.")
    if name.lower() in FRAMING_HEADERS:
        raise ValueError("The gateway sets this header itself.")
    return name


Text = Annotated[str, scalar_as_text]


class HttpConnection(Connection):
    base_url: HttpUrl | None = None
    """What each tool's path is joined to."""
    headers: dict[Annotated[HeaderName, AfterValidator(_plain_header)], Text] = {}
    """Sent with every request. Secrets belong in auth."""
    health_path: Line | None = None
    """What a probe asks for. By default, the base URL."""


class Parameter(Spec):
    location: Annotated[Literal["query", "header", "body"], lower_case] = Field(alias="in")
    name: Line | None = None
    """Its name on the wire, if that differs from the argument's."""


class HttpOperation(HttpConnection, Operation):
    method: Annotated[
        Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"], upper_case
    ] = "GET"
    url: HttpUrl | None = None
    """The whole URL, with {placeholders} for arguments."""
    path: str | None = None
    """Joined to base_url, with {placeholders} for arguments."""
    query: dict[str, Text] = {}
    """Fixed query parameters."""
    parameters: dict[str, Parameter] = {}
    """Where arguments go, if not in the query for GET and DELETE and else in the body."""
    body: Cel | None = None
    """A CEL expression that makes the body."""

    @cached_property
    def url_template(self) -> str:
        if self.url or not self.path:
            return self.url or self.base_url or ""
        return join_url(self.base_url or "", self.path)

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        return tuple(PLACEHOLDER.findall(self.url_template))


def join_url(base_url: str, path: str) -> str:
    base, _, query = base_url.partition("?")
    joined = f"{base.rstrip('/')}/{path.lstrip('/')}"
    return joined + ("&" if "?" in joined else "?") + query if query else joined
