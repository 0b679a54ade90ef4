"""Base64 and URL encoding."""

import binascii
import re

from berm.functions.declare import QuotingError, builtin
from berm.hcl.interface import FunctionError
from berm.values import STRING, Value, quote


def to_base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def from_base64(encoded: str, position: int | None = None) -> bytes:
    """Line breaks are allowed anywhere; padding is required."""
    joined = encoded.replace("\r", "").replace("\n", "")
    if len(joined) % 4 or not re.fullmatch(r"[A-Za-z0-9+/]*={0,2}", joined):
        raise QuotingError("failed to decode base64 data {}", quote(encoded), argument=position)
    return binascii.a2b_base64(joined)


@builtin(STRING, str=STRING)
def base64encode(string: str) -> Value:
    return to_base64(string.encode())


@builtin(STRING, str=STRING)
def base64decode(encoded: str) -> Value:
    try:
        return from_base64(encoded).decode()
    except UnicodeDecodeError:
        raise FunctionError("the result of decoding the provided string is not valid UTF-8") from None


@builtin(STRING, str=STRING)
def urlencode(string: str) -> Value:
    from urllib.parse import quote_plus

    return quote_plus(string)


@builtin(STRING, str=STRING)
def urldecode(encoded: str) -> Value:
    from urllib.parse import unquote_plus

    if broken := re.search("%(?![0-9a-fA-F]{2}).{0,2}", encoded):
        raise QuotingError("invalid URL escape {}", quote(broken[0]))
    return unquote_plus(encoded)
