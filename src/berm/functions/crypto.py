"""Hashes, identifiers and decryption."""

import hashlib
import re
from collections.abc import Callable

from berm.functions.catalog import Functions
from berm.functions.declare import IMPURE, NEEDS_RUN, Builtin, QuotingError, builtin, whole
from berm.functions.encodings import from_base64, to_base64
from berm.functions.files import open_file
from berm.hcl.interface import FunctionError
from berm.values import NUMBER, STRING, Number, Unknown, Value, quote

_BCRYPT_COSTS = range(4, 32)
_BCRYPT_DEFAULT_COST = 10
_BCRYPT_MAX_BYTES = 72
_HYPHENATED = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def _hashers(algorithm: str, spell: Callable[[bytes], str]) -> tuple[Builtin, Builtin]:
    @builtin(STRING, str=STRING)
    def of_string(string: str) -> Value:
        return spell(hashlib.new(algorithm, string.encode(), usedforsecurity=False).digest())

    @builtin(STRING, NEEDS_RUN, path=STRING)
    def of_file(run: Functions, path: str) -> Value:
        with open_file(run, path) as stream:
            return spell(hashlib.file_digest(stream, lambda: hashlib.new(algorithm, usedforsecurity=False)).digest())

    return of_string, of_file


md5, filemd5 = _hashers("md5", bytes.hex)
sha1, filesha1 = _hashers("sha1", bytes.hex)
sha256, filesha256 = _hashers("sha256", bytes.hex)
sha512, filesha512 = _hashers("sha512", bytes.hex)
base64sha256, filebase64sha256 = _hashers("sha256", to_base64)
base64sha512, filebase64sha512 = _hashers("sha512", to_base64)


@builtin(STRING, IMPURE | NEEDS_RUN)
def uuid(run: Functions) -> Value:
    from uuid import uuid4

    return str(uuid4()) if run.applying else Unknown(STRING)


@builtin(STRING, namespace=STRING, name=STRING)
def uuidv5(namespace: str, name: str) -> Value:
    from uuid import NAMESPACE_DNS, NAMESPACE_OID, NAMESPACE_URL, NAMESPACE_X500, UUID, uuid5

    named = {"dns": NAMESPACE_DNS, "url": NAMESPACE_URL, "oid": NAMESPACE_OID, "x500": NAMESPACE_X500}
    if namespace in named:
        return str(uuid5(named[namespace], name))
    if not re.fullmatch(rf"[0-9a-f]{{32}}|(?:urn:uuid:)?{_HYPHENATED}|\{{{_HYPHENATED}\}}", namespace.lower()):
        raise QuotingError("namespace {} is not dns, url, oid, x500 or a UUID", quote(namespace))
    return str(uuid5(UUID(namespace.lower()), name))


@builtin(STRING, IMPURE | NEEDS_RUN, str=STRING, cost=NUMBER)
def bcrypt(run: Functions, password: str, *costs: Number) -> Value:
    if not run.applying:
        return Unknown(STRING)
    from bcrypt import gensalt, hashpw

    if len(costs) > 1:
        raise FunctionError("bcrypt() takes no more than two arguments")
    cost = whole(costs[0]) if costs else _BCRYPT_DEFAULT_COST
    if cost >= _BCRYPT_COSTS.stop:
        raise FunctionError(f"the cost must not exceed {_BCRYPT_COSTS[-1]}", 1)
    if len(password.encode()) > _BCRYPT_MAX_BYTES:
        raise FunctionError(f"password length exceeds {_BCRYPT_MAX_BYTES} bytes", 0)
    salt = gensalt(cost if cost in _BCRYPT_COSTS else _BCRYPT_DEFAULT_COST, prefix=b"2a")
    return hashpw(password.encode(), salt).decode()


@builtin(STRING, ciphertext=STRING, privatekey=STRING)
def rsadecrypt(ciphertext: str, private_key: str) -> Value:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_ssh_private_key

    encrypted = from_base64(ciphertext, 0)
    load = load_ssh_private_key if "BEGIN OPENSSH PRIVATE KEY" in private_key else load_pem_private_key
    try:
        key = load(private_key.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise FunctionError("invalid private key: a PEM or OpenSSH key with no passphrase is required", 1) from None
    if not isinstance(key, RSAPrivateKey):
        raise FunctionError("invalid private key: an RSA key is required", 1)
    # Given the wrong key, OpenSSL's PKCS #1 decryption returns random bytes in place of an error.
    numbers = key.private_numbers()
    size, modulus = (key.key_size + 7) // 8, numbers.public_numbers.n
    block = pow(int.from_bytes(encrypted), numbers.d, modulus).to_bytes(size)
    message = re.fullmatch(rb"\x00\x02[^\x00]{8,}\x00(.*)", block, re.DOTALL)
    if not message or int.from_bytes(encrypted) >= modulus:
        raise FunctionError("failed to decrypt: the ciphertext was not made for this key")
    return message[1].decode(errors="replace")
