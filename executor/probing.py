"""A connector's own health check, for `reach probe` and the console's Test connection button."""

import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from executor.scrubbing import scrub
from executor.snapshot import Snapshot
from reach_core.jsontext import as_text
from reach_core.specs import Invalid
from reach_core.words import did_you_mean, shorten
from registry.connectors.base import Connection, Connector
from registry.connectors.errors import ConnectorError
from registry.connectors.pool import needing_secrets
from registry.connectors.types import connector_class

PROBE_SECONDS = 10.0
MOST_DETAIL_CHARACTERS = 500


@dataclass(frozen=True)
class Probe:
    ok: bool
    # What was seen, or what went wrong. It holds no secret.
    message: str
    ms: float


def probe_named(config: Snapshot, name: str) -> Probe:
    """Probe a connector, or else a tool's backend. Raises `Invalid` if there is neither."""
    if name in config.backends.connectors:
        return probe(config.backends.connection(name))
    if name in config.tools:
        return probe(config.tools[name].operation)
    advice = did_you_mean(name, [*config.backends.connectors, *config.tools])
    raise Invalid.at((), f"There is no connector or tool {name!r}.{advice}")


def probe(settings: Connection, seconds: float = PROBE_SECONDS) -> Probe:
    """Never raises. It connects afresh, since a pooled connection says nothing about a new one."""
    started = time.time()
    connector: Connector[Any, Any] | None = None
    try:
        with needing_secrets():
            connector = connector_class(settings.type)(settings)
            connector.connect()
            with closing(connector):
                ok, message = True, connector.probe(started + seconds)
    except ConnectorError as failure:
        ok, message = False, _told(failure, connector.secrets() if connector else ())
    except Exception as fault:
        # Its text may hold a secret.
        ok, message = False, f"The connector failed with {type(fault).__name__}."
    message = scrub(message, set(connector.secrets() if connector else ()))
    return Probe(ok, message, round((time.time() - started) * 1000, 1))


def _told(failure: ConnectorError, secrets: Iterable[str]) -> str:
    if failure.details is None:
        return failure.message
    # Scrubbed before it is cut, or half a secret could stay.
    details = as_text(scrub(failure.details, set(secrets)))
    return f"{failure.message} {shorten(details, MOST_DETAIL_CHARACTERS)}"
