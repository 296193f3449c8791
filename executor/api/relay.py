"""Streams server-sent events from work that may go quiet, with heartbeats in the gaps."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from queue import Empty, SimpleQueue

from django.http import StreamingHttpResponse

from executor.api.capacity import room_to_wait
from policies.callers import Caller
from reach_core.jsontext import Json, dumps
from reach_core.stores import release_database

HEARTBEAT_SECONDS = 5.0
# How long a client that has stopped reading keeps its place after the work is done.
LINGER_SECONDS = 60
HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


def event(data: Json, name: str = "") -> bytes:
    return (f"event: {name}\n".encode() if name else b"") + b"data: " + dumps(data) + b"\n\n"


class Relay:
    """The work runs on its own thread, and must end by a deadline of its own.

    It is closed at its next yield once the client has gone, so it yields b"" before a step that
    should not be taken for nobody.
    """

    def __init__(
        self,
        work: Generator[bytes, None, None],
        failure: Callable[[Exception], bytes],
        heartbeat: Callable[[], bytes] = lambda: b": waiting\n\n",
        seconds: float = HEARTBEAT_SECONDS,
        on_close: Callable[[], object] = lambda: None,
    ) -> None:
        self._work, self._failure, self._on_close = work, failure, on_close
        self._heartbeat, self._seconds = heartbeat, seconds
        self._pieces: SimpleQueue[bytes | Exception | None] = SimpleQueue()
        self._closed = threading.Event()

    def respond(self, caller: Caller) -> StreamingHttpResponse:
        """A failure before the first event or heartbeat is raised, and so gets its HTTP status."""
        place = ExitStack()
        place.enter_context(room_to_wait(caller))
        threading.Thread(target=self._run, args=(place,), name="relay", daemon=True).start()
        self._first = self._next()
        if isinstance(self._first, Exception):
            self.close()
            raise self._first
        return StreamingHttpResponse(self, content_type="text/event-stream", headers=HEADERS)

    def __iter__(self) -> Iterator[bytes]:
        piece = self._first
        try:
            while isinstance(piece, bytes):
                yield piece
                piece = self._next()
            if piece is not None:
                yield self._failure(piece)
        finally:
            self.close()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._on_close()

    def _next(self) -> bytes | Exception | None:
        try:
            return self._pieces.get(timeout=self._seconds)
        except Empty:
            return self._heartbeat()

    def _run(self, place: ExitStack) -> None:
        with place:
            ending = None
            try:
                with closing(self._work):
                    for piece in self._work:
                        if self._closed.is_set():
                            break
                        if piece:
                            self._pieces.put(piece)
            except Exception as fault:
                ending = fault
            release_database()
            self._pieces.put(ending)
            self._closed.wait(LINGER_SECONDS)
