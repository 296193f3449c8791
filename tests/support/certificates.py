"""A private certificate authority, for real TLS on loopback."""

import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(f"Test authority {x509.random_serial_number()}")
        signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.pem = self._sign(self._name, self._key, x509.BasicConstraints(True, None), signs)

    def issue(self, address="127.0.0.1", days=1):
        """The `certificate` and `key` of a tls setting."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        return {
            "certificate": self._sign(_name(address), key, names, days=days),
            "key": key.private_bytes(PEM, *plain).decode(),
        }

    def server(self, clients_of=None, **issued):
        """For `Backend(tls=...)`. With `clients_of`, it wants a certificate of that authority."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile("w") as file:
            file.write("".join(self.issue(**issued).values()))
            file.flush()
            context.load_cert_chain(file.name)
        if clients_of:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(cadata=clients_of.pem)
        return context

    def _sign(self, subject, key, *extensions, days=1):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=2),
            not_valid_after=now + timedelta(days=days),
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM).decode()


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
