"""Credentials and TLS settings, as they are written."""

import re
import ssl
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, SecretStr, model_validator

from reach_core.specs import EnvName, Line, Lines, Spec, lower_case, matching
from registry.addresses import HttpUrl

HEADER_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
HeaderName = Annotated[str, matching(HEADER_NAME, "This is not a header name.")]

# For each type: its secret, the other keys that it needs, and those that it may have.
KEYS_BY_TYPE = {
    "api_token": ("token", (), ("header", "prefix", "query")),
    "basic_auth": ("password", ("username",), ()),
    "oauth2": (
        "client_secret",
        ("token_url", "client_id"),
        ("scope", "audience", "resource", "client_auth"),
    ),
}


class CredentialSpec(Spec):
    type: Annotated[Literal["api_token", "basic_auth", "oauth2"], lower_case]

    token: SecretStr | None = None
    token_env: EnvName | None = None
    """The environment variable that holds the token."""
    header: HeaderName = "Authorization"
    """The header that carries the token."""
    prefix: str | None = None
    """Goes before the token. By default Bearer in the Authorization header, else nothing."""
    query: Line | None = None
    """Send the token in this query parameter instead of a header."""

    username: Line | None = None
    password: SecretStr | None = None
    password_env: EnvName | None = None
    """The environment variable that holds the password."""

    token_url: HttpUrl | None = None
    """Where the client credentials are exchanged for a token."""
    client_id: Line | None = None
    client_secret: SecretStr | None = None
    client_secret_env: EnvName | None = None
    """The environment variable that holds the client secret."""
    scope: Lines = []
    audience: Line | None = None
    """The API that the token is for, where the token server asks for an audience."""
    resource: Line | None = None
    """The API that the token is for, where the token server asks for a resource."""
    client_auth: Annotated[Literal["basic", "body"], lower_case] = "basic"
    """Whether the client's id and secret go in a Basic header or in the form."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        secret, needed, optional = KEYS_BY_TYPE[self.type]
        own = {"type", secret, f"{secret}_env", *needed, *optional}
        if foreign := sorted(self.model_fields_set - own):
            raise ValueError(f"A credential of type {self.type} has no {' or '.join(foreign)}.")
        if missing := [key for key in needed if not getattr(self, key)]:
            raise ValueError(f"A credential of type {self.type} needs {' and '.join(missing)}.")
        self.require_secret(secret)
        return self


def _certificates(pem: str) -> str:
    if "PRIVATE KEY-----" in pem:
        raise ValueError("This holds a private key, which belongs in key or key_env.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem_blocks(pem))
    except (ssl.SSLError, ValueError, TypeError):
        raise ValueError("Give the text of PEM certificates, not the name of a file.") from None
    return pem


def pem_blocks(text: str) -> str:
    """Without the comments of a bundle, which the ssl module refuses unless they are ASCII."""
    return "\n".join(re.findall(r"-----BEGIN [^-]+-----[^-]+-----END [^-]+-----", text))


Certificates = Annotated[str, AfterValidator(lru_cache(maxsize=256)(_certificates))]


class TlsSpec(Spec):
    ca: Certificates | None = None
    """The certificates of a private authority, in PEM. They replace the public ones."""
    public_cas: bool = False
    """Trust the public authorities as well as ca."""
    certificate: Certificates | None = None
    """The client certificate and its chain, in PEM."""
    key: SecretStr | None = None
    """The client certificate's private key, in PEM."""
    key_env: EnvName | None = None
    """The environment variable that holds the private key."""

    @model_validator(mode="after")
    def _has_both_halves(self) -> Self:
        if self.certificate:
            self.require_secret("key")
        elif self.key or self.key_env:
            raise ValueError("A key needs its certificate.")
        return self
