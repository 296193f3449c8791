"""Credentials that are sent as they are."""

import base64

from registry.auth.base import Proof, Strategy
from registry.credentials import CredentialSpec


class ApiToken(Strategy):
    def __init__(self, credential: CredentialSpec) -> None:
        self._token = credential.secret("token").strip()
        prefix = credential.prefix
        if prefix is None:
            prefix = "Bearer" if credential.header.lower() == "authorization" else ""
        if credential.query:
            self._proof = Proof(query={credential.query: self._token})
        else:
            gap = " " if prefix[-1:].isalnum() else ""
            self._proof = Proof(headers={credential.header: prefix + gap + self._token})

    def proof(self, deadline: float) -> Proof:
        return self._proof

    def secrets(self) -> tuple[str, ...]:
        return (self._token,)


class BasicAuth(Strategy):
    def __init__(self, credential: CredentialSpec) -> None:
        self._password = credential.secret("password")
        self._encoded = basic_token(credential.username or "", self._password)

    def proof(self, deadline: float) -> Proof:
        return Proof(headers={"Authorization": f"Basic {self._encoded}"})

    def secrets(self) -> tuple[str, ...]:
        return (self._password, self._encoded)


def basic_token(username: str, password: str) -> str:
    return base64.b64encode(f"{username}:{password}".encode()).decode()
