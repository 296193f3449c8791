"""TLS contexts. Building one is slow, so each is shared."""

import ssl
import tempfile
from functools import lru_cache

import httpx

from reach_core.specs import MissingSecret
from registry.connectors.errors import Misconfigured
from registry.credentials import TlsSpec, pem_blocks


@lru_cache(maxsize=256)
def tls_context(tls: TlsSpec | None) -> ssl.SSLContext:
    try:
        public = not (tls and tls.ca) or tls.public_cas
        context = httpx.create_ssl_context() if public else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if tls and tls.ca:
            context.load_verify_locations(cadata=pem_blocks(tls.ca))
            # An issuing authority is enough, without the root above it.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if tls and tls.certificate:
            # The ssl module reads keys only from files. This one is private and short-lived.
            with tempfile.NamedTemporaryFile("w") as pem:
                pem.write(f"{tls.secret('key')}\n{tls.certificate}\n")
                pem.flush()
                context.load_cert_chain(pem.name, password="")
    except MissingSecret as missing:
        raise Misconfigured(f"The client certificate's key is missing: {missing}.") from None
    except ssl.SSLError:
        raise Misconfigured("The TLS key must be the certificate's, in unencrypted PEM.") from None
    return context
