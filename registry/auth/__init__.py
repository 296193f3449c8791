"""Ways to prove who the gateway is, apart from the protocols that carry the proof."""

from registry.auth.base import Proof, Strategy
from registry.auth.static import ApiToken, BasicAuth
from registry.credentials import CredentialSpec, TlsSpec

__all__ = ["Proof", "Strategy", "strategy_for"]


def strategy_for(credential: CredentialSpec | None, tls: TlsSpec | None = None) -> Strategy:
    """`tls` is the backend's, which its token server may share."""
    if credential is None:
        return Strategy()
    if credential.type == "oauth2":
        # It fetches tokens with the outbound client, which imports this package.
        from registry.auth.oauth import ClientCredentials

        return ClientCredentials(credential, tls)
    return ApiToken(credential) if credential.type == "api_token" else BasicAuth(credential)
