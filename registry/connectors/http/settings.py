import re
from functools import cached_property
from typing import Annotated, Literal, TypeAlias
from urllib.parse import parse_qsl

from pydantic import AfterValidator, Field

from reach_core.specs import Cel, Line, Spec, lower_case, matching, scalar_as_text, upper_case
from registry.addresses import HttpUrl
from registry.connectors.base import Connection, Operation
from registry.credentials import HeaderName
from registry.outbound.client import FRAMING_HEADERS

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
MEDIA_TYPE = re.compile(r"[A-Za-z0-9_.+-]+/[A-Za-z0-9_.+-]+( *;[ -~]*)?")
METHODS_WITH_BODY = ("POST", "PUT", "PATCH")
SECRET_HEADER = re.compile(r"(proxy-)?authorization|.*(api-?key|-token|-secret)", re.I)


def _plain_header(name: str) -> str:
    if SECRET_HEADER.fullmatch(name):
        raise ValueError("This header holds a secret: give it as an api_token credential in auth.")
    if name.lower() in FRAMING_HEADERS:
        raise ValueError("The gateway sets this header itself.")
    return name


PlainHeaderName = Annotated[HeaderName, AfterValidator(_plain_header)]
Text = Annotated[str, scalar_as_text]
MediaType = Annotated[
    str,
    matching(MEDIA_TYPE.pattern, "Give a media type such as application/json."),
]
Method: TypeAlias = Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"]
Location: TypeAlias = Literal["path", "query", "header", "cookie", "body"]
Style: TypeAlias = Literal[
    "simple",
    "label",
    "matrix",
    "form",
    "spaceDelimited",
    "pipeDelimited",
    "tabDelimited",
    "deepObject",
]


class HttpConnection(Connection):
    base_url: HttpUrl | None = None
    """What each tool's path is joined to."""
    headers: dict[PlainHeaderName, Text] = {}
    """Sent with every request. Secrets belong in auth."""
    health_path: Line | None = None
    """What a probe asks for. By default, the base URL."""


class Encoding(Spec):
    """How one value is written, in OpenAPI's terms."""

    style: Style | None = None
    """Without one, a list repeats its name or is joined by commas, and an object is JSON."""
    explode: bool | None = None
    """Whether each item or property stands by itself. By default, only in the form style."""
    allow_reserved: bool = False
    """Leave / : ? @ and their like unencoded."""
    content_type: MediaType | None = None
    """A JSON type sends the value as JSON. In a multipart body, it is the part's type."""
    file: bool = False
    """The value is a file of a multipart body, or a list of files."""


class Parameter(Encoding):
    location: Annotated[Location, lower_case] = Field(alias="in")
    name: Line | None = None
    """Its name on the wire, if that differs from the argument's."""


class HttpOperation(HttpConnection, Operation):
    method: Annotated[Method, upper_case] = "GET"
    url: HttpUrl | None = None
    """The whole URL, with {placeholders} for arguments."""
    path: str | None = None
    """Joined to base_url, with {placeholders} for arguments."""
    query: dict[str, Text] = {}
    """Fixed query parameters."""
    parameters: dict[str, Parameter] = {}
    """Where and how arguments go, if not in the query for GET and DELETE and else in the body."""
    body: Cel | None = None
    """A CEL expression that makes the body."""
    body_argument: Line | None = None
    """The argument that is the whole body, such as a list, a text or a file."""
    content_type: MediaType | None = None
    """The body's type: JSON by default, a form, multipart/form-data, or any other for text."""
    encoding: dict[str, Encoding] = {}
    """How fields of a form or multipart body are written, by their names on the wire."""
    empty_body: bool | None = None
    """Whether a body is sent when no argument goes in it. By default, for POST, PUT and PATCH."""

    @cached_property
    def url_template(self) -> str:
        if self.url or not self.path:
            return self.url or self.base_url or ""
        return join_url(self.base_url or "", self.path)

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        return tuple(PLACEHOLDER.findall(self.url_template))

    @cached_property
    def fixed_query_names(self) -> frozenset[str]:
        in_url = dict(parse_qsl(self.url_template.partition("?")[2], keep_blank_values=True))
        proof = [self.auth.query] if self.auth and self.auth.query else []
        return frozenset([*self.query, *in_url, *proof])


def join_url(base_url: str, path: str) -> str:
    base, _, query = base_url.partition("?")
    joined = f"{base.rstrip('/')}/{path.lstrip('/')}"
    return joined + ("&" if "?" in joined else "?") + query if query else joined
