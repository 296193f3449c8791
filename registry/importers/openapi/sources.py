"""Where a description comes from, and which other documents it may refer to."""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from registry.connectors.errors import ConnectorError
from registry.connectors.http.settings import HttpConnection
from registry.importers.base import ImportFailed
from registry.outbound import HttpClient

MOST_BYTES = 64 * 2**20
FETCH_SECONDS = 60
DESCRIPTION_SUFFIXES = (".json", ".yaml", ".yml")


def _nothing_else(address: str) -> bytes:
    raise ImportFailed("an upload cannot refer to other documents; bundle them into one")


@dataclass(frozen=True)
class Source:
    content: bytes
    # What its relative references and servers are relative to.
    address: str = ""
    # Reads another document, or raises `ImportFailed` with half a sentence.
    read: Callable[[str], bytes] = _nothing_else


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def origin(url: str) -> str:
    parts = urlsplit(url.lower())
    default_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"


def from_url(url: str, connection: HttpConnection) -> Source:
    """No credential is sent: what comes back is stored and shown, and could echo it."""
    deadline = time.time() + FETCH_SECONDS

    def read(address: str) -> bytes:
        if origin(address) != origin(url):
            raise ImportFailed("it is on another origin than the description")
        tls = connection.tls if origin(url) == origin(connection.base_url or "") else None
        try:
            with (
                closing(HttpClient(tls=tls, max_bytes=MOST_BYTES)) as client,
                client.request("GET", address, deadline=deadline) as response,
            ):
                response.raise_for_status()
                return response.read()
        except ConnectorError as error:
            message = error.message.replace("backend", "server").removesuffix(".")
            raise ImportFailed(message[0].lower() + message[1:]) from None

    return Source(_first(read, url), url, read)


def from_file(name: str) -> Source:
    """Only for the command line. References stay in the file's folder or the working one."""
    if name == "-":
        return Source(_first(lambda _: _bounded(sys.stdin.buffer.read(MOST_BYTES + 1)), name))
    path = Path(name).absolute()
    folders = [path.parent.resolve(), Path.cwd()]

    def read(address: str) -> bytes:
        parts = urlsplit(address)
        other = Path(url2pathname(parts.path)).resolve()
        if parts.scheme != "file":
            raise ImportFailed("a file's references are not fetched; bundle them into it")
        if other.suffix.lower() not in DESCRIPTION_SUFFIXES:
            raise ImportFailed("it is not a .json, .yaml or .yml file")
        if not any(other.is_relative_to(folder) for folder in folders):
            raise ImportFailed("it is outside the description's folder and the working one")
        return _file(other)

    return Source(_first(lambda _: _file(path), name), path.as_uri(), read)


def _first(read: Callable[[str], bytes], name: str) -> bytes:
    try:
        return read(name)
    except (ImportFailed, ValueError) as error:
        raise ImportFailed(f"{name} cannot be read: {error}.") from None


def _file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return _bounded(file.read(MOST_BYTES + 1))
    except OSError as error:
        raise ImportFailed(str(error.strerror).lower()) from None


def _bounded(content: bytes) -> bytes:
    if len(content) > MOST_BYTES:
        raise ImportFailed(f"it is over {MOST_BYTES // 2**20} MB")
    return content
