"""Files that only their owner can read, written so that a crash leaves the old content or the new."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from berm.diagnostics import failure

PRIVATE = 0o600


@contextmanager
def reporting(summary: str) -> Iterator[None]:
    """Turns an error of the operating system into one for the user."""
    try:
        yield
    except OSError as problem:
        place = f"{problem.filename}: " if problem.filename else ""
        raise failure(summary, f"{place}{problem.strerror or problem}.") from None


def write_all(descriptor: int, data: bytes) -> None:
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[os.write(descriptor, remaining) :]


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def temporary_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")


def swap_in(path: Path, data: bytes, prepare: Callable[[int], object] | None = None) -> int:
    """Puts a new, synced file at `path`, and returns it still open. `prepare` sees it before anyone else can."""
    temporary = temporary_name(path)
    descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL, PRIVATE)
    try:
        write_all(descriptor, data)
        os.fsync(descriptor)
        if prepare:
            prepare(descriptor)
        os.replace(temporary, path)
        sync_folder(path.parent)
    except BaseException:
        os.close(descriptor)
        temporary.unlink(missing_ok=True)
        raise
    return descriptor


def replace_file(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():  # such as /dev/null, which a rename would destroy
        path.write_bytes(data)
    else:
        os.close(swap_in(path.resolve(), data))
