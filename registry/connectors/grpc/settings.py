import ipaddress
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from reach_core.specs import lower_case, matching
from registry.connectors.base import Connection, Operation
from registry.connectors.grpc.descriptors import read_descriptor_set
from registry.connectors.http.settings import PlainHeaderName, Text

ENCRYPTED = {"grpc": False, "http": False, "grpcs": True, "https": True}
HOW_TO_WRITE_A_TARGET = "Write HOST:PORT, grpc://HOST:PORT (no TLS) or grpcs://HOST:PORT (TLS)."


@dataclass(frozen=True)
class Target:
    host: str
    port: int
    authority: str
    # None where the target does not say.
    encrypted: bool | None

    @classmethod
    def read(cls, written: str) -> Self:
        with suppress(ValueError, KeyError):
            parts = urlsplit(written if "://" in written else f"//{written}")
            encrypted = ENCRYPTED[parts.scheme] if parts.scheme else None
            port = parts.port or (443 if encrypted else None)
            surplus = parts.path.strip("/") or parts.query or "@" in parts.netloc
            if parts.hostname and port and not surplus:
                return cls(parts.hostname, port, parts.netloc, encrypted)
        raise ValueError(HOW_TO_WRITE_A_TARGET)

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"


def _target(written: str) -> str:
    Target.read(written.strip())
    return written.strip()


def _descriptor_set(encoded: str) -> str:
    read_descriptor_set(encoded)
    return encoded


def _with_a_slash(method: object) -> object:
    if not isinstance(method, str):
        return method
    name = method.strip().removeprefix("/")
    return name if "/" in name else "/".join(name.rsplit(".", 1))


MetadataKey = Annotated[
    PlainHeaderName,
    lower_case,
    matching(r"(?!grpc-)[a-z0-9_.-]+(?<!-bin)", "This is not a key for text metadata."),
]


class GrpcConnection(Connection):
    target: Annotated[str, AfterValidator(_target)]
    """HOST:PORT, with TLS unless it is loopback. grpc:// in front turns TLS off, grpcs:// on."""
    metadata: dict[MetadataKey, Annotated[Text, matching(r"[ -~]*", "Use ASCII text.")]] = {}
    """Sent with every call. Secrets belong in auth."""
    descriptor_set: Annotated[str, AfterValidator(_descriptor_set)] | None = None
    """A FileDescriptorSet in base64, for a server without reflection."""

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if self.auth and self.auth.query:
            raise ValueError("gRPC has no query: give the credential a header.")
        if self.tls and Target.read(self.target).encrypted is False:
            raise ValueError("This target has no TLS. Write it with grpcs://, or leave tls out.")
        return self

    @property
    def is_encrypted(self) -> bool:
        target = Target.read(self.target)
        by_default = bool(self.tls) or not target.is_loopback
        return by_default if target.encrypted is None else target.encrypted


class GrpcOperation(GrpcConnection, Operation):
    method: Annotated[
        str,
        BeforeValidator(_with_a_slash),
        matching(r"[A-Za-z_][A-Za-z0-9_.]*/[A-Za-z0-9_]+", "Write package.Service/Method."),
    ]
    """Such as shop.v1.Orders/GetOrder."""
    max_messages: int = Field(1000, ge=1, le=1_000_000)
    """How many messages of a streamed reply are kept."""
