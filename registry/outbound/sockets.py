"""Connections that check their address and keep to a deadline.

httpcore's timeouts count for each read, so a backend that drips bytes would never meet one.
"""

import ssl
import time
from typing import Any

import httpcore

from registry.addresses import resolve
from registry.connectors.base import CONNECT_SECONDS

WRITE_BYTES = 65536


class Dialer(httpcore.NetworkBackend):
    """Serves one connection. Whoever uses the connection sets `deadline` first."""

    deadline = 0.0

    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> "_Stream":
        *others, last = resolve(host, port)
        give_up_at = time.time() + self.seconds_to_connect()
        for address in others:
            try:
                return self._dial(address, port, (give_up_at - time.time()) / 2)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return self._dial(last, port, give_up_at - time.time())

    def seconds_to_connect(self) -> float:
        return min(CONNECT_SECONDS, self.seconds_left(httpcore.ConnectTimeout))

    def seconds_left(self, timeout_error: type[Exception]) -> float:
        left = self.deadline - time.time()
        if left <= 0:
            raise timeout_error
        return left

    def _dial(self, address: str, port: int, seconds: float) -> "_Stream":
        return _Stream(httpcore.SyncBackend().connect_tcp(address, port, max(seconds, 0.001)), self)


class _Stream(httpcore.NetworkStream):
    def __init__(self, inner: httpcore.NetworkStream, dialer: Dialer) -> None:
        self._inner = inner
        self._dialer = dialer

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._inner.read(max_bytes, self._dialer.seconds_left(httpcore.ReadTimeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), WRITE_BYTES):
            seconds = self._dialer.seconds_left(httpcore.WriteTimeout)
            self._inner.write(buffer[start : start + WRITE_BYTES], seconds)

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> "_Stream":
        seconds = self._dialer.seconds_to_connect()
        return _Stream(self._inner.start_tls(ssl_context, server_hostname, seconds), self._dialer)

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)

    def close(self) -> None:
        self._inner.close()
