"""OpenPGP signatures on a release's list of checksums."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from openpgp.composed import DetachedSignature, SignedPublicKey
from openpgp.errors import Error

from berm.diagnostics import failure


class Signer(NamedTuple):
    key_id: str
    expired: bool


def find_signer(document: bytes, signature: bytes, armored_keys: Iterable[str]) -> Signer:
    """Raises unless one of the keys made the signature. A key that cannot be read does not hide the others."""
    for armored in armored_keys:
        keys = []
        with suppress(Error):
            keys = SignedPublicKey.from_armor_many(armored.strip())[0]
        for key in keys:
            if _signed(key, document, signature):
                if key.details.revocation_signatures:
                    raise failure("Invalid signature", f"Its signing key, {key.key_id.upper()}, has been revoked.")
                return Signer(key.key_id.upper(), _expired(key))
    raise failure("Invalid signature", "Its list of checksums is not signed by any key that the registry gives for it.")


def _signed(key: SignedPublicKey, document: bytes, signature: bytes) -> bool:
    signatures = []
    with suppress(Error):
        signatures = DetachedSignature.from_bytes_many(signature)
    for each in signatures:
        with suppress(Error):
            each.verify(key, document)
            return True
    return False


def _expired(key: SignedPublicKey) -> bool:
    own = [each for user in key.details.users for each in user.signatures if key.key_id in each.issuer_key_id()]
    lifetime = max(own, key=lambda each: each.created() or 0).key_expiration_time() if own else None
    return bool(lifetime and key.created_at + lifetime < time.time())
