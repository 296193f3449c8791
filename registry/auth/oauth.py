"""OAuth 2 client credentials (RFC 6749, section 4.4)."""

import re
import threading
import time
from contextlib import closing, suppress
from urllib.parse import quote, urlencode

from reach_core.jsontext import Json, parse
from registry.auth.base import Proof, Strategy
from registry.auth.static import basic_token
from registry.auth.tokens import SharedToken, Token
from registry.connectors import errors
from registry.credentials import CredentialSpec, TlsSpec
from registry.outbound import HttpClient

DEFAULT_LIFE_SECONDS = 3600.0
MOST_LIFE_SECONDS = 86400.0
MOST_MARGIN_SECONDS = 30.0
MOST_REPLY_BYTES = 2**18
# A slow call may still be answered, and echo its token, after a few renewals.
TOKENS_REMEMBERED = 16
# Only these are repeated to callers: anything else that the server says could hold a secret.
ERROR_CODES = (
    *("invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "invalid_target"),
    *("unauthorized_client", "unsupported_grant_type", "access_denied"),
)


class ClientCredentials(Strategy):
    def __init__(self, credential: CredentialSpec, tls: TlsSpec | None) -> None:
        self._credential = credential
        self._secret = credential.secret("client_secret")
        client_id = credential.client_id or ""
        self._basic = basic_token(quote(client_id, safe=""), quote(self._secret, safe=""))
        # A backend behind a private authority often takes tokens from a public server.
        self._tls = tls and tls.model_copy(update={"public_cas": True})
        self._shared = SharedToken([credential.document(), self._secret, tls and tls.certificate])
        self._renewing = threading.Lock()
        self._token: Token | None = None
        self._refused = ""
        self._seen: tuple[str, ...] = ()
        self._failure: tuple[float, errors.ConnectorError] | None = None

    def proof(self, deadline: float) -> Proof:
        token = self._usable() or self._renew(deadline)
        return Proof(headers={"Authorization": f"Bearer {token.value}"})

    def refused(self, proof: Proof) -> bool:
        value = proof.headers["Authorization"].removeprefix("Bearer ")
        # Calls that were sent with an older token say nothing about the present one.
        if (token := self._token) and token.value == value:
            self._refused = value
        return True

    def secrets(self) -> tuple[str, ...]:
        return (self._secret, self._basic, *self._seen)

    def _usable(self) -> Token | None:
        token = self._token
        return token if token and token.is_fresh and token.value != self._refused else None

    def _renew(self, deadline: float) -> Token:
        asked_at = time.time()
        if not self._renewing.acquire(timeout=max(deadline - asked_at, 0)):
            raise errors.Unreachable("The token server did not give a token in time.")
        try:
            if token := self._usable():
                return token
            # Those who waited for a fetch share its failure, as they would have shared its token.
            if self._failure and self._failure[0] > asked_at:
                raise type(self._failure[1])(self._failure[1].message)
            try:
                token = self._shared.get(self._fetch, self._refused, deadline)
            except errors.ConnectorError as failure:
                self._failure = time.time(), failure
                raise
            self._seen = (token.value, *self._seen)[:TOKENS_REMEMBERED]
            self._token, self._refused = token, ""
            return token
        finally:
            self._renewing.release()

    def _fetch(self, deadline: float) -> Token:
        """Whatever goes wrong here, the call itself was not sent, and its errors must say so."""
        asked_at = time.time()
        try:
            return _token_in(self._exchange(deadline), asked_at)
        except (errors.Unreachable, errors.Failed, errors.Throttled) as failure:
            raise errors.Unreachable(_about_the_server(failure)) from None
        except errors.ConnectorError as failure:
            raise errors.Misconfigured(_about_the_server(failure)) from None

    def _exchange(self, deadline: float) -> Json:
        credential = self._credential
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Accept": "application/json",
        }
        form = {
            "grant_type": "client_credentials",
            "scope": " ".join(credential.scope),
            "audience": credential.audience,
            "resource": credential.resource,
        }
        if credential.client_auth == "basic":
            headers["Authorization"] = f"Basic {self._basic}"
        else:
            form |= {"client_id": credential.client_id, "client_secret": self._secret}
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        url = credential.token_url or ""
        with (
            closing(HttpClient(tls=self._tls, max_bytes=MOST_REPLY_BYTES)) as client,
            client.request("POST", url, headers=headers, body=body, deadline=deadline) as response,
        ):
            response.raise_for_status()
            with suppress(ValueError):
                return parse(response.read())
        return None


def _token_in(reply: Json, asked_at: float) -> Token:
    value = reply.get("access_token") if isinstance(reply, dict) else None
    if not isinstance(value, str) or not re.fullmatch(r"[!-~]+", value):
        raise errors.Unreadable("The backend's reply holds no access_token.", details=reply)
    life = DEFAULT_LIFE_SECONDS
    with suppress(TypeError, ValueError, OverflowError):
        if (stated := float(reply.get("expires_in"))) > 0:
            life = min(stated, MOST_LIFE_SECONDS)
    return Token(value, asked_at + life - min(life / 10, MOST_MARGIN_SECONDS))


def _about_the_server(failure: errors.ConnectorError) -> str:
    message = failure.message.replace("backend", "token server")
    code = failure.details.get("error") if isinstance(failure.details, dict) else None
    return f"{message.removesuffix('.')} ({code})." if code in ERROR_CODES else message
