"""Encrypts a note with a secret that the cloud knows, and the state does not."""

import base64
import hmac
import os
import zlib

_PURPOSE = b"berm kept text 1"
_NONCE = 12
_BLOCK = 256  # the length shows only in steps of this many bytes
_LARGEST = 1 << 24


def _key(secret: str) -> bytes:
    """The secret is random, so it needs no stretching."""
    return hmac.digest(secret.encode(), _PURPOSE, "sha256")


def seal(data: bytes, secret: str, context: str) -> str:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    packed, nonce = zlib.compress(data), os.urandom(_NONCE)
    padded = packed + bytes(-len(packed) % _BLOCK)
    return base64.b64encode(nonce + AESGCM(_key(secret)).encrypt(nonce, padded, context.encode())).decode()


def unseal(sealed: str, secret: str, context: str) -> bytes:
    """Raises `ValueError` if any of the three is not what `seal` had or gave."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    data = base64.b64decode(sealed)
    try:
        padded = AESGCM(_key(secret)).decrypt(data[:_NONCE], data[_NONCE:], context.encode())
        return zlib.decompressobj().decompress(padded, _LARGEST)
    except (InvalidTag, zlib.error):
        raise ValueError("the key is wrong, or the note is damaged") from None
