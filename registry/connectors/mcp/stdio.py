"""Runs a server as a child process, and carries the official client's messages to and from it.

The client's own transport would pass on a part of the gateway's environment, read a line of any
length, and copy whatever the program complains of into the gateway's log.
"""

import asyncio
import atexit
import os
import signal
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCRequest, jsonrpc_message_adapter

from registry.connectors import errors
from registry.connectors.mcp import numbers
from registry.connectors.mcp.exchanges import current_exchange
from registry.connectors.mcp.settings import McpConnection
from registry.host import allowed_folder, program_path, when_running

EXIT_SECONDS = 2
MOST_COMPLAINT_BYTES = 1500
# One call that outlasts its deadline may only be slow, and a restart loses the program's state.
MOST_UNANSWERED = 3

_running: set[int] = set()


class Program:
    """Both of the streams that the client expects of a transport."""

    def __init__(self, settings: McpConnection) -> None:
        self._settings = settings
        self._process: Process
        self._complaints = b""
        self._overflowed = self.has_ended = False
        self._given_up_since_it_spoke = 0

    @property
    def is_usable(self) -> bool:
        return not self.has_ended and self._given_up_since_it_spoke < MOST_UNANSWERED

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        with tempfile.TemporaryDirectory(prefix="reach-mcp-", ignore_cleanup_errors=True) as home:
            self._process = process = await self._start(home)
            _running.add(process.pid)
            listening = asyncio.create_task(self._hear_complaints())
            try:
                yield self, self
            finally:
                await self._stop(listening)

    def why_it_ended(self) -> errors.Lost:
        if self._overflowed:
            limit = self._settings.max_reply_bytes
            return errors.Lost(f"The server sent a message over the limit of {limit} bytes.")
        return errors.Lost("The server's program ended.")

    def last_words(self) -> str | None:
        """Whole lines only: a secret that was cut in two would not be found and removed."""
        was_cut = len(self._complaints) == MOST_COMPLAINT_BYTES
        lines = self._complaints.partition(b"\n")[2] if was_cut else self._complaints
        return lines.decode(errors="replace").strip() or None

    async def send(self, item: SessionMessage) -> None:
        assert self._process.stdin
        line = item.message.model_dump_json(by_alias=True, exclude_unset=True).encode()
        if isinstance(item.message, JSONRPCRequest):
            if self.has_ended:
                raise errors.Unreachable("The server's program has ended.")
            current_exchange.get().mark_sent()
        elif getattr(item.message, "method", "") == "notifications/cancelled":
            self._given_up_since_it_spoke += 1
        self._process.stdin.write(numbers.for_wire(line) + b"\n")
        # If the pipe has broken, the end of the output tells the client.
        with suppress(ConnectionError):
            await self._process.stdin.drain()

    async def __anext__(self) -> SessionMessage:
        while line := await self._line():
            self._given_up_since_it_spoke = 0
            # Many servers print a banner or their log among the messages.
            with suppress(ValueError):
                read = jsonrpc_message_adapter.validate_json(numbers.from_wire(line), by_name=False)
                return SessionMessage(read)
        self.has_ended = True
        raise StopAsyncIteration

    def __aiter__(self) -> Self:
        return self

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        """The process outlives its streams, until `streams` ends."""

    async def _start(self, home: str) -> Process:
        settings = self._settings
        assert settings.command
        with when_running():
            program = program_path(settings.command[0])
            folder = allowed_folder(settings.folder) if settings.folder else home
        try:
            return await asyncio.create_subprocess_exec(
                program,
                *settings.command[1:],
                cwd=folder,
                env=settings.variables(home),
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                limit=settings.max_reply_bytes,
                start_new_session=True,
            )
        except OSError as error:
            raise errors.Misconfigured(
                f"The program cannot be started: {error.strerror}."
            ) from None

    async def _stop(self, listening: "asyncio.Task[None]") -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            await asyncio.wait([listening], timeout=EXIT_SECONDS)
        finally:
            listening.cancel()
            _kill(self._process.pid)

    async def _line(self) -> bytes:
        assert self._process.stdout
        try:
            return await self._process.stdout.readline()
        except ValueError:
            self._overflowed = True
            return b""

    async def _hear_complaints(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(2**16):
            self._complaints = (self._complaints + chunk)[-MOST_COMPLAINT_BYTES:]
        await self._process.wait()


def _kill(group: int) -> None:
    _running.discard(group)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


@atexit.register
def _kill_all() -> None:
    for group in list(_running):
        _kill(group)
