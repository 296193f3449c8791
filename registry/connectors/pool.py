"""The process's connected connectors, one for each distinct set of shared settings."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reach_core.jsontext import digest
from reach_core.specs import MissingSecret
from registry.connectors.base import Connection, Connector
from registry.connectors.errors import Misconfigured, Unreachable
from registry.connectors.types import connector_class

IDLE_SECONDS = 600


class _Slot:
    def __init__(self) -> None:
        self.connecting = threading.Lock()
        self.connector: Connector[Any, Any] | None = None
        self.needed_until = 0.0


_slots: dict[str, _Slot] = {}
_slots_lock = threading.Lock()


def connection_key(settings: Connection) -> str:
    """It covers the secrets, so a changed secret gets a new connector at once."""
    shared = connector_class(settings.type).connection_spec.keys()
    return digest({key: value for key, value in settings.document().items() if key in shared})


def connected(settings: Connection, deadline: float, key: str = "") -> Connector[Any, Any]:
    key = key or connection_key(settings)
    with _slots_lock:
        slot = _slots.get(key) or _slots.setdefault(key, _Slot())
        slot.needed_until = max(slot.needed_until, deadline)
    return slot.connector or _connect(slot, settings, deadline)


@contextmanager
def needing_secrets() -> Iterator[None]:
    try:
        yield
    except MissingSecret as missing:
        raise Misconfigured(f"The backend's credential is missing: {missing}.") from None


def close_idle(idle_seconds: float = IDLE_SECONDS) -> None:
    with _slots_lock:
        cutoff = time.time() - idle_seconds
        idle = [_slots.pop(key) for key in list(_slots) if _slots[key].needed_until < cutoff]
    for slot in idle:
        if slot.connector:
            slot.connector.close()


def _connect(slot: _Slot, settings: Connection, deadline: float) -> Connector[Any, Any]:
    if not slot.connecting.acquire(timeout=max(deadline - time.time(), 0)):
        raise Unreachable("The backend did not accept a connection in time.")
    try:
        if slot.connector is None:
            with needing_secrets():
                connector = connector_class(settings.type)(settings)
                connector.connect()
            slot.connector = connector
        return slot.connector
    finally:
        slot.connecting.release()
