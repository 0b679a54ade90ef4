"""Files of any size to and from an API, in constant memory and with progress."""

import asyncio
import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import IO

from aiohttp import ClientResponse, Payload
from aiohttp.abc import AbstractStreamWriter

from berm.provider.waiting import announcer

CHUNK = 1 << 20
PROGRESS_SECONDS = 3
_STALLED_SECONDS = 300


class Meter:
    """Tells the user now and then how far a transfer is. `total` is 0 if it is not known."""

    def __init__(self, activity: str, total: int = 0, tell: Callable[[str], None] | None = None) -> None:
        self._activity = activity
        self._total = total
        self._done = 0
        self._told = monotonic()
        self._tell = tell or announcer.get()

    def add(self, count: int) -> None:
        self._done += count
        if monotonic() - self._told >= PROGRESS_SECONDS:
            self._told = monotonic()
            of = f" of {self._total / 1e6:.1f}" * bool(self._total)
            self._tell(f"{self._activity}: {self._done / 1e6:.1f}{of} MB")

    def __enter__(self) -> "Meter":
        return self

    def __exit__(self, *_: object) -> None:
        self._tell("")


class FileBody(Payload):
    """A request's body, read anew for each attempt."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, content_type="application/octet-stream")
        self._size = self._length = readable_size(path)
        self.trouble: OSError | None = None  # the HTTP client would take it for a broken connection

    async def write(self, writer: AbstractStreamWriter) -> None:
        with Meter("Uploading", self._length) as meter:
            for offset in range(0, self._length, CHUNK):
                chunk = await asyncio.to_thread(self._chunk_at, offset)
                async with asyncio.timeout(_STALLED_SECONDS):
                    await writer.write(chunk)
                meter.add(len(chunk))

    def _chunk_at(self, offset: int) -> bytes:
        try:
            with self._value.open("rb") as file:
                if os.fstat(file.fileno()).st_size != self._length:
                    raise OSError(0, "it changed during the upload")
                return os.pread(file.fileno(), CHUNK, offset)
        except OSError as problem:
            self.trouble = problem
            raise

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        raise TypeError("a file is not held in memory")


@contextmanager
def uploading(path: Path) -> Iterator[FileBody]:
    """Raises `OSError` if the file is at fault."""
    body = FileBody(path)
    try:
        yield body
    except Exception as problem:
        raise (body.trouble or problem) from None


def readable_size(path: Path) -> int:
    facts = path.stat()
    if not stat.S_ISREG(facts.st_mode):
        raise OSError(0, "it is not a regular file")
    path.open("rb").close()
    return facts.st_size


async def md5_of(path: Path) -> str:
    digest = hashlib.md5(usedforsecurity=False)

    def step(file: IO[bytes]) -> int:
        digest.update(chunk := file.read(CHUNK))
        return len(chunk)

    with path.open("rb") as file, Meter("Computing the checksum", readable_size(path)) as meter:
        while count := await asyncio.to_thread(step, file):
            meter.add(count)
    return digest.hexdigest()


async def copy(source: IO[bytes], target: IO[bytes], activity: str) -> None:
    with Meter(activity) as meter:
        while count := await asyncio.to_thread(lambda: target.write(source.read(CHUNK))):
            meter.add(count)


async def receive(file: IO[bytes], reply: ClientResponse) -> None:
    """Replaces what an earlier attempt wrote."""
    file.seek(0)
    file.truncate()
    with Meter("Downloading", reply.content_length or 0) as meter:
        async for chunk in reply.content.iter_any():
            meter.add(file.write(chunk))
