"""Turns arguments into a URL, headers and a body."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from reach_core.jsontext import Document
from registry.connectors.base import Request
from registry.connectors.errors import BadArguments
from registry.connectors.http import bodies, styles
from registry.connectors.http.fields import Field, refuse_repeats, url_encoded
from registry.connectors.http.settings import (
    METHODS_WITH_BODY,
    PLACEHOLDER,
    Encoding,
    HttpOperation,
)

PATH_SEPARATOR = re.compile(r"%2F|%5C|%3B|[/;]")


class HttpRequest(NamedTuple):
    url: str
    headers: dict[str, str]
    body: bytes | None


def build(operation: HttpOperation, request: Request) -> HttpRequest:
    placed = _place(operation, request.arguments)
    headers = {
        name: styles.joined(name, value, encoding, str)
        for name, value, encoding in placed["header"]
        if value is not None
    }
    # An API that takes a request id as a parameter may use it to tell repeats apart.
    own_id = {name: text for name, text in headers.items() if name.lower() == "x-request-id"}
    if cookies := placed["cookie"] and url_encoded(placed["cookie"], between="; "):
        headers["Cookie"] = cookies
    body = None
    if written := _body(operation, request, placed["body"]):
        headers["Content-Type"], body = written
    url = _url(operation, request.arguments, placed["query"])
    headers = {**headers, **operation.headers, **request.headers, **own_id}
    return HttpRequest(url, headers, body)


def fill(template: str, values: Document, encodings: Mapping[str, Encoding] | None = None) -> str:
    """Each value becomes one encoded segment, which cannot climb the path."""
    path, mark, query = template.partition("?")
    known = encodings or {}
    path = PLACEHOLDER.sub(lambda found: _segment(found[1], values, known), path)
    return path + mark + PLACEHOLDER.sub(lambda found: _encoded(found[1], values, known), query)


def _place(operation: HttpOperation, arguments: Document) -> dict[str, list[Field]]:
    placed: dict[str, list[Field]] = defaultdict(list)
    has_body = operation.method in METHODS_WITH_BODY or operation.content_type
    usual = "body" if has_body and not operation.body_argument else "query"
    for name, value in arguments.items():
        if parameter := operation.parameters.get(name):
            placed[parameter.location].append(Field(parameter.name or name, value, parameter))
        elif name not in operation.placeholders and name != operation.body_argument:
            placed[usual].append(Field(name, value))
    return placed


def _url(operation: HttpOperation, arguments: Document, fields: list[Field]) -> str:
    url = fill(operation.url_template, arguments, operation.parameters)
    if not fields and not operation.query:
        return url
    fixed = url_encoded([Field(*item) for item in operation.query.items()])
    query = "&".join(filter(None, [fixed, url_encoded(fields, operation.fixed_query_names)]))
    return url + ("&" if "?" in url else "?") + query if query else url


def _body(
    operation: HttpOperation, request: Request, fields: list[Field]
) -> tuple[str, bytes] | None:
    encodings, always = operation.encoding, operation.empty_body
    if operation.body:
        value = request.computed(operation.body)
    elif operation.body_argument:
        if operation.body_argument not in request.arguments:
            return None
        value = request.arguments[operation.body_argument]
    elif fields or (operation.method in METHODS_WITH_BODY if always is None else always):
        refuse_repeats([[field.name] for field in fields])
        value = {field.name: field.value for field in fields}
        own = {field.name: field.encoding for field in fields if field.encoding is not styles.PLAIN}
        encodings = own | encodings
    else:
        return None
    return bodies.write(value, operation.content_type or bodies.JSON, encodings)


def _encoded(name: str, values: Document, encodings: Mapping[str, Encoding]) -> str:
    if values.get(name) is None:
        raise BadArguments(f"{name} is required, since it is part of the address.")
    encoding = encodings.get(name, styles.PLAIN)
    return styles.joined(name, values[name], encoding, styles.percent(encoding)).replace("?", "%3F")


def _segment(name: str, values: Document, encodings: Mapping[str, Encoding]) -> str:
    encoded = _encoded(name, values, encodings)
    # Some servers decode a path before they resolve it, so encoding the dots is not enough.
    if encoded in ("", ".") or ".." in PATH_SEPARATOR.split(encoded):
        raise BadArguments(f"{name} is part of a path, so it cannot be empty, '.' or hold '..'.")
    return encoded
