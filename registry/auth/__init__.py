"""Ways to prove who the gateway is, apart from the protocols that carry the proof."""

from collections.abc import Callable

from registry.auth.base import Proof, Strategy
from registry.auth.static import ApiToken, BasicAuth
from registry.credentials import CredentialSpec

__all__ = ["Proof", "Strategy", "strategy_for"]

STRATEGIES: dict[str, Callable[[CredentialSpec], Strategy]] = {
    "api_token": ApiToken,
    "basic_auth": BasicAuth,
}


def strategy_for(credential: CredentialSpec | None) -> Strategy:
    return STRATEGIES[credential.type](credential) if credential else Strategy()
