"""What an entry carries that is not every editor's to direct, and where it takes it.

A plug-in's setting could name a program or a file whatever it is called, so it is the
superusers' unless the plug-in says what it is.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from django.conf import settings as django_settings

from executor.snapshot import Snapshot
from policies.models import Agent
from policies.specs import EndpointSpec
from reach_core.configured import Configured
from reach_core.jsontext import Document, Json, as_text, digest
from reach_core.specs import Invalid, Path, Spec
from registry import models
from registry.connectors.base import Connection, Operation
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
# Keys whose value says where a backend is.
ADDRESS_KEY = re.compile(
    r"(.*_)?(url|uri|host|hostname|port|address|endpoint|server|target|dsn|proxy|broker)s?(_env)?"
)
# Keys whose value is a program or a path on the gateway's own host.
HOST_KEY = re.compile(
    r"(.*_)?(command|argv|program|executable|root|cwd|dir|directory|file|socket)s?"
)
# Addresses that lead to the gateway's own files or sockets.
HOST_ADDRESS = re.compile(
    # A scheme of local files.
    r"(sqlite|duckdb|file|filesystem|unix|sqla)[\w+-]*:"
    # No host, which drivers take for a local socket.
    r"|[\w+]+://([^/]*@)?(:\d*)?(/|\?|%2f|$)"
    # An option that names a socket or a file.
    r"|[\w+]+://.*[?&](host=(/|%2f)|\w*(file|key|cert|_ca|socket|service)=)",
    re.I,
)
HOST_TYPES = ("command", "files")
URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.I)
HTTP_ORIGIN = re.compile(r"https?://[^/?#]*", re.I)

Addresses = frozenset[str]
Kind = Literal["credential", "inline", "env", "host", "undeclared"]


class Holding(NamedTuple):
    """A named credential, a secret kept inline or in the environment, or the use of the host."""

    kind: Kind
    path: Path
    # The credential's or the variable's name.
    name: str = ""
    # The connector that a tool has it from, if it is not the entry's own.
    connector: str = ""

    @property
    def is_secret(self) -> bool:
        return self.kind in ("credential", "inline", "env")


class _Leaf(NamedTuple):
    """One plain value among the settings."""

    path: Path
    value: Json
    # For a plug-in's own settings, what it says that they are.
    role: Literal["", "address", "undeclared"] = ""


@dataclass(frozen=True)
class Exposure:
    # Where in the entry its settings are.
    place: Path
    # As the entry itself has them, secrets included.
    written: Document
    holdings: frozenset[Holding]
    # All that says where and within which bounds its secrets are used.
    addresses: Addresses
    # Those of them that say where.
    places: Addresses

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

    def hold(kind: Kind, at: Path, name: str = "") -> None:
        if at[0] in settings or kind == "credential":
            is_own = at[0] in written and at != ("type",)
            holdings.add(Holding(kind, at, name, "" if is_own else connector))

    if isinstance(credential, str):
        del settings["auth"]
        hold("credential", ("auth",), credential)
    secrets, leaves = set(spec.secret_paths()), list(_leaves_of(spec, settings))
    for path in secrets:
        hold("inline", path)
    for leaf in leaves:
        if str(leaf.path[-1]).endswith("_env"):
            hold("env", leaf.path, as_text(leaf.value))
        elif leaf.role == "undeclared" and leaf.path not in secrets:
            hold("undeclared", leaf.path[:1])
        if _is_on_the_host(leaf):
            hold("host", leaf.path)
    places = frozenset(filter(None, map(_place, leaves)))
    addresses = {*places, *_bounds(spec, leaves)}
    is_own_use = any(not held.is_secret and not held.connector for held in holdings)
    if isinstance(row, models.Tool) and is_own_use:
        # Arguments become the program's, so their schema is part of what may be run or read.
        document = row.document()
        request = {key: value for key, value in settings.items() if key not in TUNING}
        addresses.add(digest(request, document.get("input_schema"), document.get("inject")))
    return Exposure(place, written, frozenset(holdings), frozenset(addresses), places)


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


def _place(leaf: _Leaf) -> str:
    """The setting in a form to compare, if it says where requests go. Otherwise empty."""
    path, text = leaf.path, as_text(leaf.value)
    if origin := HTTP_ORIGIN.match(text):
        # Without its key, so that a tool's url can equal its connector's base_url.
        return ("token " if path[-1] == "token_url" else "") + origin[0].lower()
    is_place = (
        leaf.role
        or path in (("tls", "ca"), ("tls", "public_cas"))
        or URL.match(text)
        or (ADDRESS_KEY.fullmatch(_key(path)) and not _is_status_path(path, text))
    )
    return f"{path} {text}" if is_place else ""


def _bounds(spec: Spec, leaves: list[_Leaf]) -> Iterator[str]:
    """The settings that limit what a secret can do, such as a database's tables or a program."""
    shared = (
        set(connector_class(spec.type).connection_spec.keys()) - {"auth", "tls"}
        if isinstance(spec, Connection)
        else set()
    )
    for leaf in leaves:
        is_shared = leaf.path[0] in shared and type(leaf.value) not in (int, float)
        if leaf.role == "undeclared" or _is_on_the_host(leaf) or (is_shared and not _place(leaf)):
            yield f"{leaf.path} {as_text(leaf.value)}"


def _is_status_path(path: Path, text: str) -> bool:
    """A poll URL that is only a path stays on the tool's own origin."""
    return path == ("poll", "url") and bool(re.match(r"/\w", text))


def _is_on_the_host(leaf: _Leaf) -> bool:
    if leaf.path == ("type",):
        return leaf.value in HOST_TYPES
    key, text = _key(leaf.path), as_text(leaf.value)
    if leaf.role and text.startswith(("/", "./", "../", "~")):
        return leaf.role == "address"
    is_address = leaf.role or ADDRESS_KEY.fullmatch(key)
    return bool((is_address and HOST_ADDRESS.match(text)) or HOST_KEY.fullmatch(key))


def _key(path: Path) -> str:
    """For an item of a list, the list's key."""
    return next(part for part in reversed(path) if isinstance(part, str))


def _leaves_of(spec: Spec, settings: Document) -> Iterator[_Leaf]:
    is_plug_in = isinstance(spec, Connection) and spec.type not in django_settings.REACH_CONNECTORS
    for key, value in settings.items():
        if not is_plug_in or key in Operation.keys():  # noqa: SIM118
            if key not in TUNING | PAYLOAD:
                yield from (_Leaf(*each) for each in _leaves(value, (key,)))
            continue
        plug_in = connector_class(settings["type"])
        if key in plug_in.address_settings:
            yield from (_Leaf(*each, "address") for each in _leaves(value, (key,)))
        elif key not in plug_in.request_settings or key.endswith("_env"):
            yield from (_Leaf(*each, "undeclared") for each in _leaves(value, (key,), empty=True))


def _leaves(value: Json, path: Path, *, empty: bool = False) -> Iterator[tuple[Path, Json]]:
    """With `empty`, an empty list or mapping is a leaf too."""
    if (
        not isinstance(value, dict | list)
        or str(path[-1]).endswith("_env")
        or (empty and not value)
    ):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(item, (*path, key), empty=empty)
