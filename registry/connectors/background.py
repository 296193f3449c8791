"""One event loop for the clients that need one, and the connections that live on it."""

import asyncio
import contextvars
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Generic, Protocol, TypeVar

from registry.connectors.errors import TimedOut, Unreachable

T = TypeVar("T")

TOO_LATE = "The backend did not accept a connection in time."

_starting = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
# The loop holds its tasks only weakly.
_holders: set[asyncio.Task[None]] = set()


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="event loop", daemon=True).start()
        return _loop


class Sending:
    """Work on the loop that a thread waits for, and that knows whether it reached the backend."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.sent = False
        self._given_up = False
        self._deciding = threading.Lock()

    def mark_sent(self) -> None:
        """Call it just before sending. Work that was reported as unsent must stay so."""
        with self._deciding:
            if self._given_up:
                raise Unreachable(TOO_LATE)
            self.sent = True

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, loop())
        try:
            return future.result(max(self.deadline - time.time(), 0))
        except TimeoutError:
            with self._deciding:
                self._given_up = True
            future.cancel()
        if self.sent:
            raise TimedOut("The backend did not finish answering before the deadline.")
        raise Unreachable(TOO_LATE)


class Link(Protocol):
    @property
    def is_usable(self) -> bool: ...


L = TypeVar("L", bound=Link)


class _Holding(Generic[L]):
    """One link, from before it is opened until its last user has left."""

    def __init__(self) -> None:
        self.link: L | None = None
        self.failure: Exception = Unreachable("The connection ended as soon as it was made.")
        self.users = 0
        self.retired = False
        self.opened, self.unneeded = asyncio.Event(), asyncio.Event()

    @property
    def takes_calls(self) -> bool:
        return not self.retired and (self.link.is_usable if self.link else not self.opened.is_set())

    def close_if_unneeded(self) -> None:
        if self.retired and not self.users:
            self.unneeded.set()


class KeptLink(Generic[L]):
    """One connection that all calls share. It is opened on demand, and again once it is unusable.

    One that has been replaced stays open until the calls that are on it have ended.
    """

    def __init__(self, open_link: Callable[[], AbstractAsyncContextManager[L]]) -> None:
        self._open_link = open_link
        self._holding: _Holding[L] | None = None

    @asynccontextmanager
    async def use(self) -> AsyncIterator[L]:
        holding = self._current()
        holding.users += 1
        try:
            await holding.opened.wait()
            if holding.link is None:
                raise holding.failure
            yield holding.link
        finally:
            holding.users -= 1
            holding.retired = not holding.takes_calls
            holding.close_if_unneeded()

    def close(self) -> None:
        """From any thread."""
        loop().call_soon_threadsafe(self._retire)

    def _current(self) -> _Holding[L]:
        holding = self._holding
        if holding and holding.takes_calls:
            return holding
        self._retire()
        holding = self._holding = _Holding()
        # It outlives the call that happened to need it first, so it takes none of its context.
        task = asyncio.create_task(self._hold(holding), context=contextvars.Context())
        _holders.add(task)
        task.add_done_callback(_holders.discard)
        return holding

    def _retire(self) -> None:
        if holding := self._holding:
            self._holding, holding.retired = None, True
            holding.close_if_unneeded()

    async def _hold(self, holding: _Holding[L]) -> None:
        try:
            async with self._open_link() as holding.link:
                holding.opened.set()
                await holding.unneeded.wait()
        except Exception as failure:
            holding.failure = failure
        finally:
            holding.link = None
            holding.opened.set()
