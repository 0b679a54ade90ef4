"""A well-formed kubeconfig. Nothing can listen on its server's port, so a client that uses it reaches nothing."""

import base64
from datetime import UTC, datetime, timedelta

from ..api import Call
from ..store import Json
from .access import token_for

SERVER = "https://127.0.0.1:0"


def new_authority(id: str) -> str:
    """A certificate in base64, since clients refuse a kubeconfig whose authority is not one."""
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding

    key, name, now = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string(f"CN={id}"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=3650))
    return base64.b64encode(builder.sign(key, None).public_bytes(Encoding.PEM)).decode()


def render(call: Call, cluster: Json) -> str:
    id = cluster["id"]
    return f"""\
apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: {cluster["_authority"]}
    server: {SERVER}
  name: "{id}"
contexts:
- context:
    cluster: "{id}"
    user: default
  name: "{id}"
current-context: "{id}"
kind: Config
users:
- name: default
  user:
    token: {token_for(call.store, f"cluster-{id}")}
"""
