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


class _Place:
    def __init__(self) -> None:
        self.connecting = threading.Lock()
        self.connector: Connector[Any, Any] | None = None
        self.needed_until = 0.0


_places: dict[str, _Place] = {}
_places_lock = threading.Lock()


def connection_key(settings: Connection) -> str:
    """It covers the secrets, so a changed secret gets a new connector at once."""
    shared = connector_class(settings.type).connection_spec.keys()
    return digest({key: value for key, value in settings.document().items() if key in shared})


def connected(settings: Connection, deadline: float, key: str = "") -> Connector[Any, Any]:
    key = key or connection_key(settings)
    with _places_lock:
        place = _places.get(key) or _places.setdefault(key, _Place())
        place.needed_until = max(place.needed_until, deadline)
    return place.connector or _connect(place, settings, deadline)


@contextmanager
def needing_secrets() -> Iterator[None]:
    try:
        yield
    except MissingSecret as missing:
        raise Misconfigured(f"The backend's credential is missing: {missing}.") from None


def close_idle(idle_seconds: float = IDLE_SECONDS) -> None:
    with _places_lock:
        cutoff = time.time() - idle_seconds
        idle = [_places.pop(key) for key in list(_places) if _places[key].needed_until < cutoff]
    for place in idle:
        if place.connector:
            place.connector.close()


def _connect(place: _Place, settings: Connection, deadline: float) -> Connector[Any, Any]:
    if not place.connecting.acquire(timeout=max(deadline - time.time(), 0)):
        raise Unreachable("The backend did not accept a connection in time.")
    try:
        if place.connector is None:
            with needing_secrets():
                connector = connector_class(settings.type)(settings)
                connector.connect()
            place.connector = connector
        return place.connector
    finally:
        place.connecting.release()
