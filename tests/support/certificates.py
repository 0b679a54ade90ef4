"""A certificate authority for one test."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Authority:
    """Writes ca.pem, and NAME.pem with NAME.key for a server and a client on loopback."""

    def __init__(self, directory):
        self.directory = directory
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._issue("ca", self._key, x509.BasicConstraints(ca=True, path_length=None))
        loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        for name in ("server", "client"):
            self._issue(name, ec.generate_private_key(ec.SECP256R1()), loopback)

    def _issue(self, name, key, extension):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("ca", name))
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        certificate = builder.add_extension(extension, critical=False).sign(self._key, hashes.SHA256())
        pem = serialization.Encoding.PEM
        (self.directory / f"{name}.pem").write_bytes(certificate.public_bytes(pem))
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (self.directory / f"{name}.key").write_bytes(private)

    def server_context(self, wants_client_certificate=False):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.directory / "ca.pem")
        context.load_cert_chain(self.directory / "server.pem", self.directory / "server.key")
        if wants_client_certificate:
            context.verify_mode = ssl.CERT_REQUIRED
        return context
