"""TLS contexts. Building one is slow, so each is shared."""

import ssl
import tempfile
from functools import lru_cache

import httpx

from registry.connectors.errors import Misconfigured
from registry.credentials import TlsSpec


@lru_cache(maxsize=256)
def tls_context(tls: TlsSpec | None) -> ssl.SSLContext:
    try:
        private_ca = tls and tls.ca
        context = (
            ssl.create_default_context(cadata=private_ca)
            if private_ca
            else httpx.create_ssl_context()
        )
        if tls and tls.certificate:
            # The ssl module reads keys only from files. This one is private and short-lived.
            with tempfile.NamedTemporaryFile("w") as pem:
                pem.write(f"{tls.secret('key')}\n{tls.certificate}\n")
                pem.flush()
                context.load_cert_chain(pem.name, password="")
    except (ssl.SSLError, ValueError, TypeError):
        raise Misconfigured("The TLS certificates or key are not valid, unencrypted PEM.") from None
    return context
