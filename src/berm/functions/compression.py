"""gzip."""

import gzip
import io
import struct
import zlib
from functools import lru_cache

from berm.functions.declare import builtin, limit_text
from berm.functions.deflate import deflate
from berm.functions.encodings import from_base64, to_base64
from berm.hcl.interface import FunctionError
from berm.values import STRING, Value

_HEADER = bytes.fromhex("1f8b 08 00 00000000 00 ff")  # deflate, no name, no time, unknown system


@lru_cache(maxsize=16)  # many servers often share one `user_data`
def _gzip(data: bytes) -> bytes:
    return _HEADER + deflate(data) + struct.pack("<II", zlib.crc32(data), len(data))


@builtin(STRING, str=STRING)
def base64gzip(string: str) -> Value:
    return to_base64(_gzip(string.encode()))


@builtin(STRING, str=STRING)
def base64gunzip(encoded: str) -> Value:
    if not (compressed := from_base64(encoded)).startswith(_HEADER[:2]):
        raise FunctionError("failed to gunzip: the data is not in gzip format")
    data = bytearray()
    try:
        with gzip.open(io.BytesIO(compressed)) as stream:
            while chunk := stream.read(1 << 20):
                data += chunk
                limit_text(len(data))
    except (OSError, EOFError, zlib.error):
        raise FunctionError("failed to gunzip: the data is damaged or incomplete") from None
    return data.decode(errors="replace")
