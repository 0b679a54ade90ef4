"""Arguments of load balancers that name what only the lab has: certificates, QoS policies and flavors."""

import base64
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

from tests.support.clouds import Client, differences


def certificates():
    """In base64: a bundle with its key, its certificate as an authority's, and that one's revocation list."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, later = x509.Name.from_rfc4514_string("CN=example.test"), now + timedelta(days=1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, later).sign(key, hashes.SHA256())
    revoked = x509.CertificateRevocationListBuilder(name, now, later).sign(key, hashes.SHA256())
    contents = {
        "bundle": pkcs12.serialize_key_and_certificates(None, key, certificate, None, serialization.NoEncryption()),
        "authority": certificate.public_bytes(serialization.Encoding.PEM),
        "revoked": revoked.public_bytes(serialization.Encoding.PEM),
    }
    return {name: base64.b64encode(content).decode() for name, content in contents.items()}


def test_references_are_set_and_cleared(lab, start):
    client, project = Client(lab["admin"]), start("balancer_references.tf", lab["admin"], certificates=certificates())
    for edited in ("false", "true"):
        project.apply(f"-var=edited={edited}")
        for path, body in project.outputs()["expected"].items():
            assert differences(body, client.get(f"load-balancer/lbaas/{path}"), path) == []
        project.assert_no_changes(f"-var=edited={edited}")
