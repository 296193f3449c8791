"""Runs one program to its end or to the deadline, and leaves none of its processes behind."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from registry.connectors.errors import Misconfigured, TimedOut

CHUNK_BYTES = 2**16
# How often to look whether a program has ended while a child of its keeps the pipes open.
POLL_SECONDS = 0.05


@dataclass
class Output:
    most_bytes: int
    content: bytearray = field(default_factory=bytearray)
    cut: bool = False

    def add(self, chunk: bytes) -> None:
        """The rest is read and dropped: a write must not be stopped for talking too much."""
        room = self.most_bytes - len(self.content)
        self.content += chunk[:room]
        self.cut |= len(chunk) > room


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: Output
    stderr: Output


def run(
    command: list[str],
    *,
    folder: Path,
    environment: dict[str, str],
    stdin: bytes,
    most_bytes: int,
    deadline: float,
) -> Finished:
    stdout, stderr = Output(most_bytes), Output(most_bytes)
    with (
        _start(command, folder, environment, stdin) as process,
        selectors.DefaultSelector() as pipes,
    ):
        assert process.stdout and process.stderr
        pipes.register(process.stdout, selectors.EVENT_READ, stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, stderr)
        try:
            while pipes.get_map() and process.poll() is None and time.time() < deadline:
                _read(pipes, min(POLL_SECONDS, deadline - time.time()))
            exit_code = process.wait(max(deadline - time.time(), 0))
        except subprocess.TimeoutExpired:
            raise TimedOut(
                "The program was still running at the deadline, and was killed."
            ) from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        while _read(pipes, 0) and time.time() < deadline:
            pass
    return Finished(exit_code, stdout, stderr)


def _start(
    command: list[str], folder: Path, environment: dict[str, str], stdin: bytes
) -> "subprocess.Popen[bytes]":
    # From a file, since a pipe would block on a program that does not read its input.
    with tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        try:
            return subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise Misconfigured(f"The program cannot be started: {error.strerror}.") from None


def _read(pipes: selectors.BaseSelector, seconds: float) -> bool:
    ready = pipes.select(seconds) if pipes.get_map() else []
    for key, _ in ready:
        if chunk := os.read(key.fd, CHUNK_BYTES):
            key.data.add(chunk)
        else:
            pipes.unregister(key.fileobj)
    return bool(ready)
