"""The forms of a server's user data: as it is sent, as state holds it, and as a person reads it."""

import base64
import hashlib
import re
import zlib

from berm.provider.kept_texts import LONGEST, HashedText

_GZIP = b"\x1f\x8b"


def sha1(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


def to_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def encode_user_data(text: str) -> str:
    """Text that is valid Base64 counts as encoded already."""
    joined = text.replace("\r", "").replace("\n", "")
    return joined if re.fullmatch(r"[A-Za-z0-9+/]+={0,2}", joined) and len(joined) % 4 == 0 else to_base64(text)


def _readable(given: str) -> str | None:
    try:
        data = base64.b64decode(encode_user_data(given))
        if data.startswith(_GZIP):
            unpacker = zlib.decompressobj(wbits=31)
            data = unpacker.decompress(data, LONGEST)
            if not unpacker.eof or unpacker.unused_data:
                return None
        text = data.decode("utf-8-sig")
    except (ValueError, zlib.error):
        return None
    return None if "\0" in text else text


USER_DATA = HashedText("user_data", sha1, _readable)
