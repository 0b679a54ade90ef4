"""Passes a command's output on, a line at a time."""

import asyncio
import codecs
import re
from collections.abc import Awaitable, Callable

from berm.provider.provisioner import Output

_CHUNK = 1 << 16
_TAIL = 8192
# An unfinished line is shown after this many seconds of silence: it may be a prompt that the command is stuck at.
_PATIENCE = 1.0
_LINE_END = re.compile(r"\r\n?|\n")


async def relay(read: Callable[[int], Awaitable[bytes]], output: Output) -> str:
    """Reads to the end. Returns the last of the output, for an error message."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    unfinished: list[str] = []
    tail = ""

    def flush() -> None:
        if line := "".join(unfinished):
            output(line)
        unfinished.clear()

    while True:
        timer = asyncio.get_running_loop().call_later(_PATIENCE, flush)
        try:
            data = await read(_CHUNK)
        finally:
            timer.cancel()
        text = decoder.decode(data, final=not data)
        tail = (tail + text)[-_TAIL:]
        *finished, rest = _LINE_END.split(text)
        for line in finished:
            unfinished.append(line)
            flush()
        unfinished.append(rest)
        if not data:
            flush()
            return tail
