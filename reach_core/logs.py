"""The log of a long-running process: JSON lines on standard error, written by one thread."""

import logging
import os
import re
import select
import stat
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime

from reach_core.jsontext import Document, dumps

OWN_LOGGERS = ("reach_site", "executor", "policies", "registry", "audit", "reach_core")
MOST_WAITING_LINES = 20_000
PAUSE_SECONDS = 0.1
LAST_WRITE_SECONDS = 2

URL = re.compile(r"""\b([a-z][a-z0-9+]{1,20}://)(?:[^\s/]*@)?([^\s/?#"']*)[^\s"']*""", re.I)
CALLBACK_OR_QUERY = re.compile(r"""(/callbacks/|\?(?=[\w.%-]+=))[^\s"']+""")


def without_tokens(text: str) -> str:
    """A URL may hold a secret anywhere but in its host."""
    return CALLBACK_OR_QUERY.sub(r"\1…", URL.sub(r"\1\2", text))


class Log(logging.Handler):
    """Whoever adds a line makes no system call, and never waits for the log's reader."""

    def __init__(self, role: str, descriptor: int = 2) -> None:
        super().__init__()
        self.role, self.pid = role, os.getpid()
        self._descriptor = descriptor
        self._waiting: deque[bytes] = deque()
        self._dropped = 0
        self._ending = False
        # Processes share the stream, and only short writes to a pipe are never interleaved.
        is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        self._write_bytes = 2**20 if is_file else select.PIPE_BUF
        self._writer = threading.Thread(target=self._keep_writing, name="log", daemon=True)
        self._writer.start()

    def add(self, line: object) -> None:
        if len(self._waiting) < MOST_WAITING_LINES:
            self._waiting.append(dumps(line))
        else:
            self._dropped += 1

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.add(self._described(record))
        except Exception:
            self.handleError(record)

    def finish(self) -> None:
        """Write what waits. A reader that has stopped reading cannot keep the process alive."""
        self._ending = True
        self._writer.join(LAST_WRITE_SECONDS)

    def _described(self, record: logging.LogRecord) -> Document:
        message = record.getMessage()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "process": self.role,
            "pid": self.pid,
            "logger": record.name,
            "message": message if _is_ours(record) else without_tokens(message),
        }
        if record.exc_info:
            line["exception"] = without_tokens(logging.Formatter().formatException(record.exc_info))
        return line

    def _keep_writing(self) -> None:
        while not self._ending:
            time.sleep(PAUSE_SECONDS)
            self._write_waiting()
        self._write_waiting()

    def _write_waiting(self) -> None:
        chunk = bytearray()
        for _ in range(len(self._waiting)):
            line = self._waiting.popleft() + b"\n"
            if len(chunk) + len(line) > self._write_bytes:
                self._write(chunk)
            chunk += line
        self._write(chunk)
        if dropped := self._dropped:
            self._dropped -= dropped
            message = f"{dropped} lines were dropped, because the log was not read fast enough."
            self.emit(logging.LogRecord(__name__, logging.WARNING, "", 0, message, None, None))

    def _write(self, chunk: bytearray) -> None:
        """Empties the chunk, even if the disk is full or the reader has gone."""
        with suppress(OSError):
            while chunk:
                try:
                    del chunk[: os.write(self._descriptor, chunk)]
                except BlockingIOError:
                    time.sleep(PAUSE_SECONDS)
        chunk.clear()


def begin(role: str, level: int) -> Log:
    """From now on, all that this process logs is JSON."""
    log, root = Log(role), logging.getLogger()
    root.handlers = [log]
    # Below a warning, libraries quote requests and replies.
    log.addFilter(lambda record: record.levelno >= logging.WARNING or _is_ours(record))
    root.setLevel(max(level, logging.WARNING))
    for name in OWN_LOGGERS:
        logging.getLogger(name).setLevel(level)
    logging.captureWarnings(True)
    threading.excepthook = lambda crash: root.error("A thread failed.", exc_info=crash.exc_value)
    return log


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] in OWN_LOGGERS
