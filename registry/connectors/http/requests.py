"""Turns arguments into a URL, headers and a body."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, urlencode

from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Document, Json, as_text, dumps
from registry.connectors.base import Request
from registry.connectors.errors import BadArguments
from registry.connectors.http.settings import PLACEHOLDER, HttpOperation

METHODS_WITH_BODY = ("POST", "PUT", "PATCH")


@dataclass(frozen=True, slots=True)
class HttpRequest:
    url: str
    headers: dict[str, str]
    body: bytes | None


def build(operation: HttpOperation, request: Request) -> HttpRequest:
    placed = _place(operation, request.arguments)
    headers = {name: as_text(value) for name, value in placed["header"].items()}
    body = None
    if operation.body:
        body = dumps(_computed_body(operation.body, request))
    elif placed["body"] or operation.method in METHODS_WITH_BODY:
        body = dumps(placed["body"])
    if body is not None:
        headers["Content-Type"] = "application/json"
    url = _url(operation, request.arguments, placed["query"])
    return HttpRequest(url, {**headers, **operation.headers, **request.headers}, body)


def fill(template: str, values: Document) -> str:
    """Each value becomes one encoded segment, which cannot climb the path."""
    path, mark, query = template.partition("?")
    filled = PLACEHOLDER.sub(lambda found: _segment(found[1], values), path)
    return filled + mark + PLACEHOLDER.sub(lambda found: _encoded(found[1], values), query)


def _place(operation: HttpOperation, arguments: Document) -> dict[str, Document]:
    placed: dict[str, Document] = {"query": {}, "header": {}, "body": {}}
    usual = "body" if operation.method in METHODS_WITH_BODY else "query"
    for name, value in arguments.items():
        if parameter := operation.parameters.get(name):
            placed[parameter.location][parameter.name or name] = value
        elif name not in operation.placeholders:
            placed[usual][name] = value
    return placed


def _url(operation: HttpOperation, arguments: Document, query: Document) -> str:
    url = fill(operation.url_template, arguments)
    if not query and not operation.query:
        return url
    fixed = {*operation.query, *dict(parse_qsl(url.partition("?")[2], keep_blank_values=True))}
    if operation.auth and operation.auth.query:
        fixed.add(operation.auth.query)
    if clashes := fixed & query.keys():
        raise BadArguments(f"The tool sets {', '.join(sorted(clashes))} itself. Leave it out.")
    pairs = [
        (name, as_text(item))
        for name, value in (operation.query | query).items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    return url + ("&" if "?" in url else "?") + urlencode(pairs, quote_via=quote) if pairs else url


def _encoded(name: str, values: Document) -> str:
    if values.get(name) is None:
        raise BadArguments(f"{name} is required, since it is part of the address.")
    return quote(as_text(values[name]), safe="")


def _segment(name: str, values: Document) -> str:
    encoded = _encoded(name, values)
    # Some servers decode a path before they resolve it, so encoding the dots is not enough.
    if encoded in ("", ".") or ".." in re.split(r"%2F|%5C|%3B", encoded):
        raise BadArguments(f"{name} is part of a path, so it cannot be empty, '.' or hold '..'.")
    return encoded


def _computed_body(source: str, request: Request) -> Json:
    try:
        return expression(source).value(request.variables())
    except ExpressionError as error:
        raise BadArguments(f"The request's body cannot be made: {error}.") from None
