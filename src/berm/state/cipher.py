"""OpenTofu's encrypted documents: AES-GCM, with a key from PBKDF2 whose parameters travel beside the data."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

MOST_ITERATIONS = 100_000_000  # a damaged document must not keep a run busy for hours
_VERSION = "v0"
_NONCE = 12
_MARK = re.compile(rb'"encryption_version"\s*:')

HashName = Literal["sha256", "sha512"]
Meta = dict[str, bytes]  # each key provider's parameters, as JSON


class _Parameters(Struct, frozen=True):
    salt: bytes
    iterations: int
    hash_function: HashName
    key_length: int


class _Envelope(Struct):
    meta: Meta | None = None
    encrypted_data: bytes = b""
    encryption_version: str = ""


@lru_cache(maxsize=64)
def _derive(secret: bytes, given: _Parameters) -> bytes:
    return hashlib.pbkdf2_hmac(given.hash_function, secret, given.salt, given.iterations, given.key_length)


class Pbkdf2(Struct, kw_only=True):
    label: str  # its name in a document's `meta`
    source: "bytes | Pbkdf2"  # a passphrase, or the provider that it is chained to
    iterations: int
    hash_function: HashName
    key_length: int
    salt_length: int
    _own: _Parameters | None = None

    def key(self, meta: Meta) -> bytes:
        if self.label not in meta:
            raise ValueError(f'it has no key from "{self.label}", but from {", ".join(map(repr, meta)) or "none"}')
        given = msgspec.json.decode(meta[self.label], type=_Parameters)
        if not (0 < given.iterations <= MOST_ITERATIONS and 0 < given.key_length <= 1024):
            raise ValueError("the parameters of its key are out of range")
        return _derive(self.source if isinstance(self.source, bytes) else self.source.key(meta), given)

    def adopt(self, meta: Meta) -> None:
        """Keeps the salt of a document that it has opened, so that a run derives one key and not two."""
        given = msgspec.json.decode(meta[self.label], type=_Parameters)
        if self._own is None and len(given.salt) == self.salt_length and given == self._with(given.salt):
            self._own = given
        if isinstance(self.source, Pbkdf2):
            self.source.adopt(meta)

    def meta(self) -> Meta:
        self._own = self._own or self._with(os.urandom(self.salt_length))
        chained = self.source.meta() if isinstance(self.source, Pbkdf2) else {}
        return chained | {self.label: msgspec.json.encode(self._own)}

    def _with(self, salt: bytes) -> _Parameters:
        return _Parameters(salt, self.iterations, self.hash_function, self.key_length)


class AesGcm(Struct):
    keys: Pbkdf2
    aad: bytes = b""

    def encrypt(self, text: bytes) -> _Envelope:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        meta, nonce = self.keys.meta(), os.urandom(_NONCE)
        return _Envelope(meta, nonce + AESGCM(self.keys.key(meta)).encrypt(nonce, text, self.aad), _VERSION)

    def decrypt(self, envelope: _Envelope) -> bytes:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        meta, data = envelope.meta or {}, envelope.encrypted_data
        try:
            text = AESGCM(self.keys.key(meta)).decrypt(data[:_NONCE], data[_NONCE:], self.aad)
        except InvalidTag:
            raise ValueError(f'the key from "{self.keys.label}" is wrong, or the data is damaged') from None
        self.keys.adopt(meta)
        return text


class Opened(NamedTuple):
    text: bytes
    outdated: bool  # a fallback opened it


class Cipher:
    """The first method writes, and each is tried for reading. None stands for "unencrypted"."""

    def __init__(self, methods: Sequence[AesGcm | None] = (None,)) -> None:
        self._methods = methods
        self.encrypts = methods[0] is not None

    def or_plain(self) -> "Cipher":
        return Cipher([*self._methods, None])

    def seal(self, text: bytes, outside: Mapping[str, Any] = {}) -> bytes:
        """`outside` is left readable."""
        method = self._methods[0]
        return msgspec.json.encode({**outside, **msgspec.structs.asdict(method.encrypt(text))}) if method else text

    def seal_state(self, text: bytes, serial: int, lineage: str) -> bytes:
        return self.seal(text, {"serial": serial, "lineage": lineage})

    def unseal(self, document: bytes) -> Opened:
        """Raises `ValueError` with the cause."""
        return self.open(contents_of(document))

    def open(self, contents: bytes | _Envelope) -> Opened:
        """The second half of `unseal`, for a caller that has looked at what `contents_of` gives."""
        if isinstance(contents, bytes):
            filled = bool(contents) and not contents.isspace()
            if filled and None not in self._methods:
                advice = 'To encrypt it, add a fallback block with an "unencrypted" method for one apply'
                raise ValueError(f"it is not encrypted, and the encryption block does not allow that. {advice}")
            return Opened(contents, self.encrypts and filled)
        if contents.encryption_version != _VERSION:
            raise ValueError(f"its encryption has version {contents.encryption_version!r}, which needs a newer berm")
        causes = []
        for position, method in enumerate(self._methods):
            try:
                if method:
                    return Opened(method.decrypt(contents), position > 0)
            except ValueError as problem:
                causes.append(str(problem))
        raise ValueError(f"it is encrypted, and {'; '.join(causes) or 'no encryption block gives a method for it'}")


def contents_of(document: bytes) -> bytes | _Envelope:
    """The document itself, unless it is encrypted."""
    if not _MARK.search(document):
        return document
    envelope = msgspec.json.decode(document.removeprefix(b"\xef\xbb\xbf"), type=_Envelope)
    return envelope if envelope.encryption_version else document
