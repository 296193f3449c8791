"""Sends requests with a credential, over connections that are kept for the next one."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, urlencode, urljoin

import httpx

from registry.auth import Proof, Strategy
from registry.auth.tls import tls_context
from registry.connectors.errors import BadArguments, Misconfigured
from registry.credentials import HEADER_NAME, TlsSpec
from registry.outbound.connections import Connection
from registry.outbound.responses import Response

MOST_REDIRECTS = 5
MOST_URL_CHARACTERS = 65536
DEFAULT_HEADERS = {"user-agent": "agent-reach", "accept": "*/*", "accept-encoding": "gzip"}
URL_PARTS = re.compile(r"([^/?#]*//[^/?#]*)([^#]*)")
NOT_IN_A_HEADER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
FRAMING_HEADERS = ("host", "content-length", "transfer-encoding", "connection")


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int
    host_header: str


class HttpClient:
    """Keeps no cookies, and takes a credential to no other origin than the one asked for."""

    def __init__(
        self, auth: Strategy | None = None, tls: TlsSpec | None = None, max_bytes: int = 16 * 2**20
    ) -> None:
        self._auth = auth or Strategy()
        self._tls = tls
        self._max_bytes = max_bytes
        self._idle: dict[Origin, deque[Connection]] = defaultdict(deque)

    @contextmanager
    def request(
        self,
        method: str,
        url: str,
        *,
        deadline: float,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        is_write: bool | None = None,
    ) -> Iterator[Response]:
        """The response, whatever its status. Read its body inside the block.

        `is_write` decides which redirects are followed. Left out, the method alone does.
        """
        may_refresh = True
        for _ in range(MOST_REDIRECTS + 1):
            proof = self._auth.proof(deadline)
            origin, request = _build(method, url, headers or {}, body, proof)
            connection, message = self._take(origin, deadline), None
            try:
                message = connection.ask(request, deadline)
                pieces = () if method == "HEAD" else connection.body(message)
                response = Response(message.status, message.headers, pieces, self._max_bytes)
                if response.status == 401 and may_refresh and self._auth.refused(proof):
                    may_refresh = False
                elif location := _redirect(method, url, response, is_write):
                    url = location
                    if response.status == 303 and method != "HEAD":
                        method, body = "GET", None
                else:
                    yield response
                    return
            finally:
                if connection.finish(message):
                    self._idle[origin].append(connection)
        raise Misconfigured(f"The backend redirected more than {MOST_REDIRECTS} times.")

    def close(self) -> None:
        for idle in list(self._idle.values()):
            with suppress(IndexError):
                while True:
                    idle.pop().close()

    def _take(self, origin: Origin, deadline: float) -> Connection:
        idle = self._idle[origin]
        with suppress(IndexError):
            # Steady traffic only ever uses the newest, so the oldest are closed here.
            if len(idle) > 1 and idle[0].has_idled_too_long:
                idle.popleft().close()
            while not (connection := idle.pop()).is_usable():
                connection.close()
            return connection
        tls = tls_context(self._tls) if origin.scheme == "https" else None
        return Connection(origin.host, origin.port, tls, deadline)


def split_url(url: str) -> tuple[Origin, str]:
    """The origin, and the path with its query."""
    parts = URL_PARTS.match(url)
    if not parts:
        raise Misconfigured("The backend's address is not an HTTP URL.")
    return _origin(parts[1]), "/" + parts[2].removeprefix("/")


@lru_cache(maxsize=1024)
def _origin(prefix: str) -> Origin:
    try:
        url = httpx.URL(prefix)
        port = url.port or {"http": 80, "https": 443}[url.scheme]
    except (httpx.InvalidURL, KeyError):
        raise Misconfigured("The backend's address is not an HTTP URL.") from None
    return Origin(url.scheme, url.raw_host.decode(), port, url.netloc.decode())


def _build(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None, proof: Proof
) -> tuple[Origin, bytes]:
    if len(url) > MOST_URL_CHARACTERS:
        raise BadArguments(f"The arguments make a URL of over {MOST_URL_CHARACTERS} characters.")
    origin, target = split_url(url)
    if proof.query:
        target += ("&" if "?" in target else "?") + urlencode(proof.query)
    sent = {"host": origin.host_header, **DEFAULT_HEADERS}
    for name, value in (*headers.items(), *proof.headers.items()):
        if NOT_IN_A_HEADER.search(value):
            raise BadArguments(f"The {name} header cannot hold a line break or control character.")
        key = _header_name(name)
        if key == "cookie" and key in sent:
            value = f"{sent[key]}; {value}"
        sent[key] = value.strip()
    if body is not None or method in ("POST", "PUT", "PATCH"):
        sent["content-length"] = str(len(body or b""))
    path = quote(target, safe="%/?&=:@!$'()*+,;[]")
    lines = "".join([f"{name}: {value}\r\n" for name, value in sent.items()])
    return origin, f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode() + (body or b"")


@lru_cache(maxsize=1024)
def _header_name(name: str) -> str:
    if not re.fullmatch(HEADER_NAME, name) or name.lower() in FRAMING_HEADERS:
        raise BadArguments(f"{name!r} cannot be sent as a header.")
    return name.lower()


def _redirect(method: str, url: str, response: Response, is_write: bool | None) -> str | None:
    """Where to repeat the request. Only 307 and 308 say that a write was not carried out."""
    sees_other = response.status == 303 and is_write is False
    only_reads = sees_other or (method in ("GET", "HEAD") and not is_write)
    repeatable = (301, 302, 303, 307, 308) if only_reads else (307, 308)
    if response.status not in repeatable or "location" not in response.headers:
        return None
    try:
        location = urljoin(url, response.headers["location"])
    except ValueError:
        raise Misconfigured("The backend redirected to something that is not a URL.") from None
    if split_url(location)[0] != split_url(url)[0]:
        raise Misconfigured("The backend redirected to another origin, which is never followed.")
    return location
