"""What an entry carries that is not every editor's to direct, and where it takes it.

A plug-in's settings are unknown here, so any shared setting counts as part of the address
unless it is known to be harmless.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from executor.snapshot import Snapshot
from policies.models import Agent
from policies.specs import EndpointSpec
from reach_core.configured import Configured
from reach_core.jsontext import Document, Json, as_text, digest
from reach_core.specs import Invalid, Path, Spec
from registry import models
from registry.connectors.base import Connection
from registry.connectors.types import connector_class
from registry.credentials import CredentialSpec

# They change neither what is asked of a backend nor which backend is asked.
TUNING = frozenset(
    {"timeout_seconds", "max_retries", "max_concurrency", "breaker", "max_reply_bytes"}
    | {"timezone", "result"}
)
# They hold what is sent, under names that are the backend's own.
PAYLOAD = frozenset(
    {"headers", "metadata", "query", "parameters", "body", "variables", "health_path"}
    | {"encoding", "descriptor_set", "server_hints", "text_is_json", "errors_change_nothing"}
)
ADDRESS_KEY = re.compile(
    r"(.*_)?(url|uri|host|hostname|port|address|endpoint|server|target|dsn|proxy|broker)s?(_env)?"
)
HOST_KEY = re.compile(
    r"(.*_)?(command|argv|program|executable|root|cwd|dir|directory|file|socket)s?"
)
HOST_ADDRESS = re.compile(
    r"(sqlite|duckdb|file|filesystem|unix|sqla)[\w+-]*:"
    r"|[\w+]+://([^/]*@)?(:\d*)?(/|\?|%2f|$)"
    r"|[\w+]+://.*[?&](host=(/|%2f)|\w*(file|key|cert|_ca|socket|service)=)",
    re.I,
)
HOST_TYPES = ("command", "files")
URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.I)
HTTP_ORIGIN = re.compile(r"https?://[^/?#]*", re.I)

Addresses = frozenset[str]


class Holding(NamedTuple):
    """A named credential, a secret kept inline or in the environment, or the use of the host."""

    kind: Literal["credential", "inline", "env", "host"]
    path: Path
    # The credential's or the variable's name.
    name: str = ""
    # The connector that a tool has it from, if it is not the entry's own.
    connector: str = ""


@dataclass(frozen=True)
class Exposure:
    # Where in the entry its settings are.
    place: Path
    # As the entry itself has them, secrets included.
    written: Document
    holdings: frozenset[Holding]
    addresses: Addresses

    def request(self) -> Document:
        return {key: value for key, value in self.written.items() if key not in TUNING}


def exposure(config: Snapshot, row: Configured | None) -> Exposure | None:
    """None for an entry that reaches nothing, or whose stored settings are no longer valid."""
    try:
        found = _settings(config, row) if row else None
    except Invalid:
        return None
    if row is None or found is None:
        return None
    place, written, spec = found
    connector = written.get("connector") or ""
    shared = config.backends.connectors[connector].document() if connector else {}
    settings, credential = spec.document(), (shared | written).get("auth")
    holdings = set()

    def hold(
        kind: Literal["credential", "inline", "env", "host"], at: Path, name: str = ""
    ) -> None:
        if at[0] in settings or kind == "credential":
            is_own = at[0] in written and at != ("type",)
            holdings.add(Holding(kind, at, name, "" if is_own else connector))

    if isinstance(credential, str):
        del settings["auth"]
        hold("credential", ("auth",), credential)
    for path in spec.secret_paths():
        hold("inline", path)
    for path, value in _leaves(settings):
        if str(path[-1]).endswith("_env"):
            hold("env", path, as_text(value))
        if _is_on_the_host(path, value):
            hold("host", path)
    addresses = set(_addresses(spec, settings))
    if settings.get("type") == "command":
        # Arguments become the program's, so their schema is part of what may be run.
        document = row.document()
        request = {key: value for key, value in settings.items() if key not in TUNING}
        addresses.add(digest(request, document.get("input_schema"), document.get("inject")))
    return Exposure(place, written, frozenset(holdings), frozenset(addresses))


def _settings(config: Snapshot, row: Configured) -> tuple[Path, Document, Spec] | None:
    document = row.document_with_secrets()
    if isinstance(row, models.Credential):
        return (), document, CredentialSpec.read(document)
    if isinstance(row, models.Connector):
        return (), document, config.backends.connection(row.name)
    if isinstance(row, models.LanguageModel):
        return (), document, config.models[row.name].spec
    if isinstance(row, Agent) and (endpoint := document.get("endpoint")):
        return ("endpoint",), endpoint, EndpointSpec.read(config.backends.with_credential(endpoint))
    if isinstance(row, models.Tool) and (transport := document.get("transport")):
        return ("transport",), transport, config.tools[row.name].operation
    return None


def _addresses(spec: Spec, settings: Document) -> Iterator[str]:
    shared = (
        set(connector_class(spec.type).connection_spec.keys()) - {"auth", "tls"}
        if isinstance(spec, Connection)
        else set()
    )
    for path, value in _leaves(settings):
        text = as_text(value)
        if origin := HTTP_ORIGIN.match(text):
            # Without its key, so that a tool's url can equal its connector's base_url.
            yield ("token " if path[-1] == "token_url" else "") + origin[0].lower()
        elif (
            (path[0] in shared and type(value) not in (int, float))
            or path == ("tls", "ca")
            or URL.match(text)
            or (ADDRESS_KEY.fullmatch(_key(path)) and not _is_status_path(path, text))
            or _is_on_the_host(path, value)
        ):
            yield f"{path} {text}"


def _is_status_path(path: Path, text: str) -> bool:
    return path == ("poll", "url") and bool(re.match(r"/\w", text))


def _is_on_the_host(path: Path, value: Json) -> bool:
    if path == ("type",):
        return value in HOST_TYPES
    is_address = ADDRESS_KEY.fullmatch(_key(path)) and HOST_ADDRESS.match(as_text(value))
    return bool(is_address or HOST_KEY.fullmatch(_key(path)))


def _key(path: Path) -> str:
    return next(part for part in reversed(path) if isinstance(part, str))


def _leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    if len(path) == 1 and path[0] in TUNING | PAYLOAD:
        return
    if not isinstance(value, dict | list) or (path and str(path[-1]).endswith("_env")):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(item, (*path, key))
