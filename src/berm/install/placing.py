"""Work is done in a scratch folder beside its destination, and moved into place only when it has passed every check."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from berm.state.files import temporary_name


class Scratch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def new_path(self) -> Path:
        """Random, so that no link in an archive can name the folder that it is unpacked in."""
        return self._folder / os.urandom(8).hex()

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self._folder)

    def put(self, new: Path, destination: Path) -> None:
        """What was at the destination goes away with the scratch folder."""
        destination.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(destination):
            destination.rename(self.new_path())
        new.rename(destination)


@contextmanager
def scratch_in(base: Path) -> Iterator[Scratch]:
    base.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".berm-", dir=base, ignore_cleanup_errors=True) as folder:
        yield Scratch(Path(folder))


def write_shared(path: Path, data: bytes) -> None:
    """Replaces a file that holds no secret, and that other users may have to read."""
    path = path.resolve()
    temporary = temporary_name(path)
    try:
        temporary.write_bytes(data)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
