"""What databases and brokers share: a secret URL, and connections that are kept between calls."""

import os
import select
import socket
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from reach_core.specs import KEPT, MissingSecret
from registry.addresses import resolve
from registry.connectors.base import CONNECT_SECONDS, Connection
from registry.connectors.errors import Misconfigured, Throttled, Unreachable
from registry.credentials import TlsSpec

# An idle connection is closed after the first, and pinged before it is used after the second.
KEPT_SECONDS = 60
TRUSTED_SECONDS = 2
T = TypeVar("T")


@dataclass(frozen=True)
class OwnServer:
    """One of the gateway's own servers, which a tool must not be led to."""

    host: str
    port: int
    refusal: str


@dataclass(frozen=True)
class Server:
    scheme: str
    # A name, an address, or the path of a socket.
    host: str
    port: int
    user: str
    password: str = field(repr=False)
    path: str
    options: dict[str, str]

    @property
    def is_socket(self) -> bool:
        return self.host.startswith("/")

    def dial(self, connect: Callable[[str], T], deadline: float, own: OwnServer | None) -> T:
        """Connect to the first of the host's checked addresses that answers."""
        *others, last = addresses = [self.host] if self.is_socket else resolve(self.host, deadline)
        if own and own.port == self.port and set(resolve(own.host, deadline)) & set(addresses):
            raise Misconfigured(own.refusal)
        for address in others:
            with suppress(Unreachable):
                return connect(address)
        return connect(last)


@dataclass(frozen=True)
class UrlSetting:
    """A secret setting that holds a server's URL. No message quotes it."""

    name: str
    # The default port of each scheme.
    ports: Mapping[str, int]
    options: Collection[str] = ()

    def check(self, settings: Connection) -> None:
        """For a validator. The variable is not read: only the workers may have it."""
        settings.require_secret(self.name)
        if settings.auth and settings.auth.type != "basic_auth":
            raise ValueError("Only a basic_auth credential can log in to this kind of backend.")
        stored = getattr(settings, self.name)
        if stored and stored.get_secret_value() != KEPT:
            self._parse(stored.get_secret_value(), from_environment=False)

    def server(self, settings: Connection) -> Server:
        from_environment = bool(getattr(settings, f"{self.name}_env"))
        try:
            server = self._parse(settings.secret(self.name), from_environment)
        except ValueError as error:
            raise Misconfigured(str(error)) from None
        if auth := settings.auth:
            return replace(server, user=auth.username or "", password=auth.secret("password"))
        return server

    def secrets(self, settings: Connection) -> tuple[str, ...]:
        try:
            password = self.server(settings).password
        except (MissingSecret, Misconfigured):
            return ()
        return (password,) if password else ()

    def _parse(self, url: str, from_environment: bool) -> Server:
        try:
            parts = urlsplit(url.strip())
            port, options = parts.port, dict(parse_qsl(parts.query))
        except ValueError:
            advice = "Percent-encode marks such as / ? and # in its password."
            raise ValueError(f"The {self.name} is not a URL. {advice}") from None
        # SQLAlchemy's URLs name a driver after a plus.
        scheme, host = parts.scheme.partition("+")[0], options.pop("host", parts.hostname)
        if scheme not in self.ports:
            starts = " or ".join(f"{known}://" for known in self.ports)
            raise ValueError(f"The {self.name} must start with {starts}.")
        if not host:
            raise ValueError(f"The {self.name} must name its host.")
        # The gateway's own servers listen on sockets, and trust whoever can reach them.
        if host.startswith("/") and not from_environment:
            raise ValueError(f"Only {self.name}_env may lead to a socket on the gateway's host.")
        if options.keys() - self.options:
            known = ", ".join(self.options) or "no options"
            raise ValueError(f"The {self.name} has an unknown option. It takes {known}.")
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        path = unquote(parts.path.removeprefix("/"))
        return Server(scheme, host, port or self.ports[scheme], user, password, path, options)


class PemFiles:
    """TLS settings as private files, for drivers that take nothing else."""

    def __init__(self, tls: TlsSpec | None) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="reach-tls-") if tls else None
        self.ca = self._write("ca", tls.ca if tls else None)
        self.certificate = self._write("certificate", tls.certificate if tls else None)
        self.key = self._write("key", tls.secret("key") if tls and tls.certificate else None)

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def _write(self, name: str, pem: str | None) -> str | None:
        if not pem or not self._folder:
            return None
        path = Path(self._folder.name, name)
        path.touch(mode=0o600)
        path.write_text(f"{pem}\n")
        return str(path)


class Reusable(ABC):
    # What the driver raises.
    driver_errors: ClassVar[tuple[type[Exception], ...]]
    # Set by whoever left it in a state that the next caller must not meet.
    spoiled = False

    def is_alive(self, idle_seconds: float, deadline: float) -> bool:
        """A server that hung up leaves something to read. A link that was dropped needs a ping."""
        try:
            watched = select.poll()
            watched.register(self.descriptor(), select.POLLIN)
            if idle_seconds > TRUSTED_SECONDS or watched.poll(0):
                with cut_at(time.time() + seconds_to_connect(deadline) / 2, self.descriptor()):
                    self._ping()
        except self.driver_errors:
            return False
        return True

    @abstractmethod
    def descriptor(self) -> int: ...

    @abstractmethod
    def describe(self) -> str:
        """The server's product and version."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _ping(self) -> None: ...


R = TypeVar("R", bound=Reusable)


class Pool(Generic[R]):
    def __init__(self, size: int, open_one: Callable[[float], R]) -> None:
        self._open_one = open_one
        self._places = threading.Semaphore(size)
        self._idle: deque[tuple[float, R]] = deque()

    @contextmanager
    def lend(self, deadline: float) -> Iterator[R]:
        # A call that gets its connection at the last moment could only fail with it.
        if not self._places.acquire(timeout=max(deadline - time.time(), 0) * 0.8):
            raise Throttled("All of the gateway's connections to the backend stayed busy.")
        try:
            lent = self._take(deadline)
            try:
                yield lent
            finally:
                if lent.spoiled:
                    lent.close()
                else:
                    self._idle.append((time.time(), lent))
        finally:
            self._places.release()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[1].close()

    def _take(self, deadline: float) -> R:
        with suppress(IndexError):
            while self._idle[0][0] < time.time() - KEPT_SECONDS:
                self._idle.popleft()[1].close()
            while True:
                since, kept = self._idle.pop()
                if kept.is_alive(time.time() - since, deadline):
                    return kept
                kept.close()
        return self._open_one(deadline)


def seconds_to_connect(deadline: float) -> float:
    return max(min(CONNECT_SECONDS, deadline - time.time()), 0.001)


@contextmanager
def cut_at(deadline: float, descriptor: int) -> Iterator[None]:
    """Break a driver's connection at the deadline. Its own timeouts count for each read, if any."""

    def cut() -> None:
        with suppress(OSError):
            duplicate.shutdown(socket.SHUT_RDWR)

    # A duplicate, since the driver may close its descriptor and another thread be given the number.
    with socket.socket(fileno=os.dup(descriptor)) as duplicate:
        timer = threading.Timer(deadline - time.time(), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
