"""Sends requests with a credential, over connections that are kept for the next one."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, urlencode, urljoin

import httpcore
import httpx

from registry.auth import Proof, Strategy
from registry.auth.tls import tls_context
from registry.connectors.errors import (
    BadArguments,
    ConnectorError,
    Lost,
    Misconfigured,
    TimedOut,
    Unreachable,
)
from registry.credentials import TlsSpec
from registry.outbound.responses import Response
from registry.outbound.sockets import Dialer

MOST_REDIRECTS = 5
MOST_URL_CHARACTERS = 65536
# Below the idle limit of common servers: a write sent as they hang up would end unknown.
KEEP_ALIVE_SECONDS = 1.9
DEFAULT_HEADERS = {"user-agent": "agent-reach", "accept": "*/*", "accept-encoding": "gzip"}
URL_PARTS = re.compile(r"([^/?#]*//[^/?#]*)([^#]*)")
NOT_IN_A_HEADER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
NETWORK_ERRORS = (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError)


class Origin(NamedTuple):
    scheme: bytes
    host: bytes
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
        # A stack for each origin: httpx's own pool scans every connection for every request.
        self._idle: dict[Origin, deque[tuple[httpcore.HTTPConnection, Dialer]]] = {}

    @contextmanager
    def request(
        self,
        method: str,
        url: str,
        *,
        deadline: float,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
    ) -> Iterator[Response]:
        """The response, whatever its status. Read its body inside the block."""
        may_refresh = True
        for _ in range(MOST_REDIRECTS + 1):
            proof = self._auth.proof(deadline)
            with self._exchange(method, url, headers or {}, body, proof, deadline) as response:
                if response.status == 401 and may_refresh and self._auth.refused(proof):
                    may_refresh = False
                elif location := _redirect(method, url, response):
                    url = location
                else:
                    yield response
                    return
        raise Misconfigured(f"The backend redirected more than {MOST_REDIRECTS} times.")

    def close(self) -> None:
        for idle in list(self._idle.values()):
            with suppress(IndexError):
                while True:
                    idle.pop()[0].close()

    @contextmanager
    def _exchange(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        proof: Proof,
        deadline: float,
    ) -> Iterator[Response]:
        origin, request = _build(method, url, headers, body, proof)
        connection, dialer = self._take(origin)
        dialer.deadline = deadline
        try:
            answer = connection.handle_request(request)
        except NETWORK_ERRORS as error:
            raise _translated(error) from None
        try:
            names = {name.decode().lower(): text.decode("latin-1") for name, text in answer.headers}
            yield Response(answer.status, names, _body(answer), self._max_bytes)
        finally:
            answer.close()
            if not connection.is_closed():
                self._idle[origin].append((connection, dialer))

    def _take(self, origin: Origin) -> tuple[httpcore.HTTPConnection, Dialer]:
        idle = self._idle.setdefault(origin, deque())
        with suppress(IndexError):
            # Steady traffic only ever uses the newest, so the oldest are closed here.
            if len(idle) > 1 and idle[0][0].has_expired():
                idle.popleft()[0].close()
            while True:
                connection, dialer = idle.pop()
                if not connection.has_expired():
                    return connection, dialer
                connection.close()
        dialer = Dialer()
        connection = httpcore.HTTPConnection(
            httpcore.Origin(origin.scheme, origin.host, origin.port),
            ssl_context=tls_context(self._tls) if origin.scheme == b"https" else None,
            keepalive_expiry=KEEP_ALIVE_SECONDS,
            network_backend=dialer,
        )
        return connection, dialer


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
    return Origin(url.raw_scheme, url.raw_host, port, url.netloc.decode())


def _build(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None, proof: Proof
) -> tuple[Origin, httpcore.Request]:
    if len(url) > MOST_URL_CHARACTERS:
        raise BadArguments(f"The arguments make a URL of over {MOST_URL_CHARACTERS} characters.")
    origin, target = split_url(url)
    if proof.query:
        target += ("&" if "?" in target else "?") + urlencode(proof.query)
    sent = {"host": origin.host_header, **DEFAULT_HEADERS}
    for name, value in (*headers.items(), *proof.headers.items()):
        if NOT_IN_A_HEADER.search(value):
            raise BadArguments(f"The {name} header cannot hold a line break or control character.")
        sent[name.lower()] = value.strip()
    if body is not None or method in ("POST", "PUT", "PATCH"):
        sent["content-length"] = str(len(body or b""))
    path = quote(target, safe="%/?&=:@!$'()*+,;[]")
    return origin, httpcore.Request(
        method,
        httpcore.URL(scheme=origin.scheme, host=origin.host, port=origin.port, target=path),
        headers=[(name.encode(), value.encode()) for name, value in sent.items()],
        content=body,
    )


def _redirect(method: str, url: str, response: Response) -> str | None:
    """Where to repeat the request. Only 307 and 308 say that a write was not carried out."""
    repeatable = (301, 302, 303, 307, 308) if method in ("GET", "HEAD") else (307, 308)
    if response.status not in repeatable or "location" not in response.headers:
        return None
    location = urljoin(url, response.headers["location"])
    if split_url(location)[0] != split_url(url)[0]:
        raise Misconfigured("The backend redirected to another origin, which is never followed.")
    return location


def _body(answer: httpcore.Response) -> Iterator[bytes]:
    try:
        yield from answer.iter_stream()
    except NETWORK_ERRORS as error:
        raise _translated(error) from None


def _translated(error: Exception) -> ConnectorError:
    if isinstance(error, httpcore.ConnectError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Misconfigured("The backend's TLS certificate is not trusted.")
    if isinstance(error, httpcore.ConnectError | httpcore.ConnectTimeout):
        return Unreachable("The backend did not accept a connection.")
    if isinstance(error, httpcore.LocalProtocolError):
        return BadArguments("The arguments do not make a valid HTTP request.")
    if isinstance(error, httpcore.TimeoutException):
        return TimedOut("The backend did not finish answering before the deadline.")
    return Lost("The connection to the backend was lost.")
