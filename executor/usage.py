"""What the rollups say of agents and tools. No request waits long for Postgres, or needs it."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache, partial
from typing import Generic, TypeVar

from audit import rollups
from executor import threads

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

HISTORY = timedelta(days=30)
RECENT = timedelta(days=1)


@dataclass
class _Reading(Generic[V]):
    value: V | None = None
    due_at: float = 0
    worth_waiting_until: float = 0
    idle: threading.Event = field(default_factory=threading.Event)


class Remembered(Generic[K, V]):
    """Reads in the background when its value is old, and answers with the old one if that lasts."""

    def __init__(self, read: Callable[[K], V], *, seconds: float, patience: float) -> None:
        self._read, self._seconds, self._patience = read, seconds, patience
        self._reading = lru_cache(4096)(lambda key: _Reading[V]())
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            reading = self._reading(key)
            is_due = reading.due_at <= time.monotonic()
            if is_due:
                reading.due_at, reading.idle = float("inf"), threading.Event()
                reading.worth_waiting_until = time.monotonic() + self._patience
        if is_due:
            threads.in_background(self._refresh, key, reading)
        if is_due or reading.value is None:
            reading.idle.wait(reading.worth_waiting_until - time.monotonic())
        return reading.value

    def _refresh(self, key: K, reading: _Reading[V]) -> None:
        try:
            reading.value = self._read(key)
        finally:
            reading.idle.set()
            reading.due_at = time.monotonic() + self._seconds


def _successes(agent: str) -> dict[str, int]:
    return {use.name: use.stats.successes for use in rollups.tools_used_by(agent, HISTORY)}


_histories = Remembered(_successes, seconds=5, patience=0.1)
_stats: Remembered[int, rollups.Stats] = Remembered(
    partial(rollups.tool_stats, period=RECENT), seconds=2, patience=0.5
)


def history_of(agent: str) -> Mapping[str, int]:
    """How often each tool has worked for this agent."""
    return _histories.get(agent) or {}


def recent_stats(tool_ref: int) -> rollups.Stats | None:
    """None if Postgres has not answered since this process started."""
    return _stats.get(tool_ref)
