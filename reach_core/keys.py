"""Keys derived from the gateway's secret, one for each purpose."""

import base64
import hashlib
import hmac
import os
import random
from functools import cache

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings

_ids = random.Random()
os.register_at_fork(after_in_child=_ids.seed)


def new_id() -> str:
    """Unique, but no secret: knowing an id gives no right. It costs no system call."""
    return f"{_ids.getrandbits(128):032x}"


@cache
def derived(purpose: str) -> dict[str, bytes]:
    """The keys for a purpose by their public names: the current one, then the retired ones."""
    roots = [root.encode() for root in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)]
    keys = [hmac.digest(root, purpose.encode(), "sha256") for root in roots]
    return {hashlib.sha256(key).hexdigest()[:8]: key for key in keys}


def current(purpose: str) -> tuple[str, bytes]:
    return next(iter(derived(purpose).items()))


def seal(purpose: str, plain: bytes) -> str:
    """Encrypt and sign, into text that is safe in a URL or a header."""
    return _cipher(purpose).encrypt(plain).decode().rstrip("=")


def unseal(purpose: str, sealed: str) -> bytes:
    """Raises cryptography's InvalidToken unless this gateway sealed it for this purpose."""
    return _cipher(purpose).decrypt(sealed.encode(errors="replace") + b"=" * (-len(sealed) % 4))


def token_digest(token: str) -> str:
    """Tokens are long and random, so a plain hash is enough, and it survives a new secret."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@cache
def _cipher(purpose: str) -> MultiFernet:
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived(purpose).values()])
