"""One HTTP/1.1 connection that checks its address and keeps to a deadline.

It is built on llhttp's parser. httpx's transport costs a third of a whole call, and its timeouts
count for each read, so a backend that drips bytes would never meet one.
"""

import re
import select
import socket
import ssl
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import httptools

from registry.addresses import resolve
from registry.connectors.base import CONNECT_SECONDS
from registry.connectors.errors import Lost, Misconfigured, TimedOut, Unreachable

READ_BYTES = 2**16
SMALL_PACKET_BYTES = 4096
MOST_HEAD_BYTES = 2**18
# Below the idle limit of common servers: a write sent as they hang up would end unknown.
KEEP_ALIVE_SECONDS = 1.9
NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Message:
    """A response as it arrives. The parser calls the `on_` methods."""

    def __init__(self) -> None:
        self.status = 0
        # Names in lower case.
        self.headers: dict[str, str] = {}
        self.pieces: list[bytes] = []
        self.complete = self.keep_alive = False
        self.parser = httptools.HttpResponseParser(self)
        self.parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True)

    def on_message_begin(self) -> None:
        if self.complete:
            raise ValueError("more than was asked for")
        self.headers = {}

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode().lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        # A 1xx is followed by the real answer.
        if (status := self.parser.get_status_code()) >= 200:
            self.status = status

    def on_body(self, piece: bytes) -> None:
        self.pieces.append(piece)

    def on_message_complete(self) -> None:
        self.complete, self.keep_alive = bool(self.status), self.parser.should_keep_alive()

    @property
    def ends_with_the_connection(self) -> bool:
        return (
            bool(self.status) and not {"content-length", "transfer-encoding"} & self.headers.keys()
        )


class Connection:
    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None, deadline: float) -> None:
        self._socket = _connect(host, port, tls, deadline)
        self._socket.setblocking(False)
        self._readable = select.poll()
        self._readable.register(self._socket, select.POLLIN)
        self._deadline = self._idle_until = 0.0
        # The backend answered before the whole request was sent, so the rest is in the way.
        self._is_spent = False

    @property
    def has_idled_too_long(self) -> bool:
        return time.time() > self._idle_until

    def is_usable(self) -> bool:
        """An idle connection that can be read from has been closed by the other side."""
        return not self.has_idled_too_long and not self._readable.poll(0)

    def ask(self, request: bytes, deadline: float) -> Message:
        """Returns once the status and the headers have come."""
        self._deadline, message, size = deadline, Message(), 0
        # A backend may answer and hang up before it has read everything.
        with suppress(OSError):
            self._send(request, message)
        while not message.status:
            size += self._receive(message)
            if size > MOST_HEAD_BYTES:
                raise Lost("The backend's headers do not end.")
        return message

    def body(self, message: Message) -> Iterator[bytes]:
        while message.pieces or not message.complete:
            if not message.pieces:
                self._receive(message)
            arrived, message.pieces = message.pieces, []
            yield from arrived

    def finish(self, message: Message | None) -> bool:
        """Whether it can serve another request. If not, it is closed."""
        if message:
            # They refer to each other, and would otherwise wait for the cycle collector.
            del message.parser
        if message and message.complete and message.keep_alive and not self._is_spent:
            self._idle_until = time.time() + KEEP_ALIVE_SECONDS
            return True
        self.close()
        return False

    def close(self) -> None:
        self._socket.close()

    def _send(self, request: bytes, message: Message) -> None:
        unsent = memoryview(request)
        while unsent:
            try:
                unsent = unsent[self._socket.send(unsent) :]
            except NOT_YET:
                either = select.poll()
                either.register(self._socket, select.POLLOUT | select.POLLIN)
                self._wait(either)
                if self._readable.poll(0):
                    self._receive(message)
                if message.status >= 300 or message.complete:
                    # It has answered, and may never read the rest.
                    self._is_spent = True
                    return

    def _receive(self, message: Message) -> int:
        if not (isinstance(self._socket, ssl.SSLSocket) and self._socket.pending()):
            self._wait(self._readable)
        try:
            data = self._socket.recv(READ_BYTES)
            message.parser.feed_data(data)
        except NOT_YET:
            return 0
        except (OSError, httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            message.keep_alive = False
            if message.complete:
                return 0
            raise _broken(error) from None
        if not data and not message.ends_with_the_connection:
            raise Lost("The connection to the backend was lost.")
        message.complete |= not data
        # Many servers hold a body back until its headers are acknowledged, which takes 40 ms.
        if sys.platform == "linux" and not message.complete and len(data) < SMALL_PACKET_BYTES:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return len(data)

    def _wait(self, ready: "select.poll") -> None:
        seconds = self._deadline - time.time()
        if seconds <= 0 or not ready.poll(min(seconds * 1000, 2**31 - 1)):
            raise TimedOut("The backend did not finish answering before the deadline.")


def _connect(host: str, port: int, tls: ssl.SSLContext | None, deadline: float) -> socket.socket:
    addresses = resolve(host, deadline)
    deadline = min(deadline, time.time() + CONNECT_SECONDS)
    for tried, address in enumerate(addresses):
        # Each address but the last gets half of the time that is left.
        share = 1 if tried == len(addresses) - 1 else 0.5
        try:
            plain = socket.create_connection((address, port), _seconds_until(deadline) * share)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            plain.settimeout(_seconds_until(deadline))
            return tls.wrap_socket(plain, server_hostname=host) if tls else plain
        except ssl.SSLCertVerificationError:
            raise Misconfigured("The backend's TLS certificate is not trusted.") from None
        except OSError:
            continue
    raise Unreachable("The backend did not accept a connection.")


def _seconds_until(deadline: float) -> float:
    return max(deadline - time.time(), 0.001)


def _broken(error: Exception) -> Exception:
    # Under TLS 1.3, a client hears that its certificate was refused only when it first reads.
    if isinstance(error, ssl.SSLError) and re.search(
        "ALERT.*(CERTIFICATE|_CA)", error.reason or ""
    ):
        return Misconfigured("The backend wants a client certificate that it trusts.")
    if isinstance(error, OSError):
        return Lost("The connection to the backend was lost.")
    return Lost("The backend's answer is not valid HTTP.")
