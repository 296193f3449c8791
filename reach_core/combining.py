"""Lets threads share a round trip."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class _Ticket(Generic[T, R]):
    __slots__ = ("item", "result", "served", "turn")
    result: R | Exception

    def __init__(self, item: T) -> None:
        self.item, self.served = item, False
        self.turn = threading.Lock()
        self.turn.acquire()


class Combiner(Generic[T, R]):
    """What threads ask while a trip is under way goes together on the next one.

    A lone thread makes its own trip at once. Under load, this saves most system calls, and with
    them most hand-overs of the interpreter's lock.
    """

    def __init__(self, trip: Callable[[list[T]], Sequence[R | Exception]]) -> None:
        self._trip = trip
        self._lock = threading.Lock()
        self._waiting: list[_Ticket[T, R]] = []
        self._under_way = False

    def ask(self, item: T) -> R:
        ticket: _Ticket[T, R] = _Ticket(item)
        with self._lock:
            self._waiting.append(ticket)
            must_wait, self._under_way = self._under_way, True
        if must_wait:
            ticket.turn.acquire()
        if not ticket.served:
            self._serve_all()
        if isinstance(ticket.result, Exception):
            raise ticket.result
        return ticket.result

    def _serve_all(self) -> None:
        with self._lock:
            tickets, self._waiting = self._waiting, []
        try:
            results = self._trip([ticket.item for ticket in tickets])
        except Exception as error:
            results = [error] * len(tickets)
        with self._lock:
            self._under_way = bool(self._waiting)
            if self._under_way:
                self._waiting[0].turn.release()
        for ticket, result in zip(tickets, results, strict=True):
            ticket.result, ticket.served = result, True
        # The first ticket is this thread's own.
        for ticket in tickets[1:]:
            ticket.turn.release()
