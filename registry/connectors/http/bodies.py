"""Writes a request's body in its media type."""

import base64
import mimetypes
import secrets
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from reach_core.jsontext import Json, as_text, dumps
from registry.connectors.errors import BadArguments
from registry.connectors.http import styles
from registry.connectors.http.fields import Field, refuse_repeats, url_encoded
from registry.connectors.http.settings import MEDIA_TYPE, Encoding

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
BYTES = "application/octet-stream"
FILE_KEYS = {"text", "base64", "filename", "content_type", "size"}
# As browsers write a name in a part's header.
IN_QUOTES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A", "\\": "%5C", "\0": "%00"})


class Part(NamedTuple):
    name: str
    content: bytes
    content_type: str | None = None
    filename: str | None = None


def bare(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def write(value: Json, content_type: str, encodings: Mapping[str, Encoding]) -> tuple[str, bytes]:
    """The Content-Type header, and the body."""
    kind = bare(content_type)
    if styles.is_json(kind):
        return content_type, dumps(value)
    if kind == FORM or kind.startswith("multipart/"):
        if not isinstance(value, dict):
            raise BadArguments("The body is a form, so it must be an object of names and values.")
        fields = [Field(n, held, encodings.get(n, styles.PLAIN)) for n, held in value.items()]
        if kind == FORM:
            return content_type, url_encoded(fields).encode()
        return _multipart(kind, fields)
    if kind.endswith(("ndjson", "jsonl")) and isinstance(value, list):
        return content_type, b"".join(dumps(item) + b"\n" for item in value)
    if isinstance(value, dict) and value and value.keys() <= FILE_KEYS:
        file = _file("body", value, content_type)
        return file.content_type or content_type, file.content
    return content_type, as_text(value).encode()


def _multipart(kind: str, fields: list[Field]) -> tuple[str, bytes]:
    by_field = [list(_parts(*field)) for field in fields]
    refuse_repeats([{part.name for part in parts} for parts in by_field])
    boundary, chunks = secrets.token_hex(16), []
    for part in (part for parts in by_field for part in parts):
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{_quoted(part.name)}"'
        if part.filename is not None:
            head += f'; filename="{_quoted(part.filename)}"'
        if part.content_type:
            head += f"\r\nContent-Type: {part.content_type}"
        chunks += [f"{head}\r\n\r\n".encode(), part.content, b"\r\n"]
    return f"{kind}; boundary={boundary}", b"".join([*chunks, f"--{boundary}--\r\n".encode()])


def _parts(name: str, value: Json, encoding: Encoding) -> Iterator[Part]:
    if encoding.style or encoding.explode is not None:
        pairs = styles.pairs(name, value, encoding, str)
        yield from (Part(key, text.encode()) for key, text in pairs)
    elif styles.is_json(encoding.content_type) and not encoding.file and value is not None:
        yield Part(name, dumps(value), encoding.content_type)
    else:
        for item in value if isinstance(value, list) else [value]:
            if encoding.file and item is not None:
                yield _file(name, item, encoding.content_type)
            elif item is not None:
                usual = JSON if isinstance(item, dict | list) else None
                yield Part(name, as_text(item).encode(), encoding.content_type or usual)


def _file(name: str, given: Json, declared_type: str | None) -> Part:
    """From text, or from an object such as the attachment in another tool's result."""
    file = given if isinstance(given, dict) else {"text": as_text(given)}
    if ("text" in file) == ("base64" in file) or not file.keys() <= FILE_KEYS:
        raise BadArguments(f"{name} is a file: give its text, or an object with text or base64.")
    if "text" in file:
        content = as_text(file["text"]).encode()
    else:
        try:
            content = base64.b64decode("".join(str(file["base64"]).split()), validate=True)
        except ValueError:
            raise BadArguments(f"{name}.base64 is not valid base64.") from None
    filename = str(file.get("filename") or name)
    content_type = file.get("content_type") or declared_type or mimetypes.guess_type(filename)[0]
    if content_type and not MEDIA_TYPE.fullmatch(str(content_type)):
        raise BadArguments(f"{name}.content_type is not a media type such as image/png.")
    return Part(name, content, content_type or BYTES, filename)


def _quoted(name: str) -> str:
    return name.translate(IN_QUOTES)
