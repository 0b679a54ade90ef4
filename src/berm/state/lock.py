"""The lock on a local state file, which Terraform and OpenTofu honour too.

They lock the file's inode with `fcntl`, and one that waits for the lock keeps the inode it first opened. So a save
must leave that same inode at the path, and no inode at the path may ever be unlocked.
"""

import fcntl
import os
import struct
from contextlib import suppress
from pathlib import Path

from berm.state.files import PRIVATE, swap_in, sync_folder, temporary_name, write_all


def _try_lock(descriptor: int) -> bool:
    try:
        if hasattr(fcntl, "F_OFD_SETLK"):
            # Unlike the classic kind, this survives another close of the file, and excludes our own process too.
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
        else:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


class FileLock:
    def __init__(self, path: Path) -> None:
        self._path = path

    def acquire(self) -> bool:
        while True:
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, PRIVATE)
            if not _try_lock(self._descriptor):
                os.close(self._descriptor)
                return False
            if self._is_current():
                return True
            os.close(self._descriptor)  # the last holder replaced or removed the file after we opened it

    def _is_current(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._descriptor), self._path.stat())
        except FileNotFoundError:
            return False

    def is_superseded(self) -> bool:
        """Whether a file with other content has taken the locked one's place."""
        with suppress(FileNotFoundError):
            return not self._is_current() and self._path.read_bytes() != self.read()
        return False

    def read(self) -> bytes:
        with open(self._descriptor, "rb", closefd=False) as file:
            file.seek(0)
            return file.read()

    def replace(self, data: bytes) -> None:
        """At every instant the path holds either the old content or the new, whole and locked."""
        keeper = temporary_name(self._path)
        # Without hard links, or if the file is another user's or has other names, its inode is not ours to rewrite.
        status = os.fstat(self._descriptor)
        if status.st_nlink == 1 and status.st_uid == os.geteuid() and self._is_current():
            with suppress(OSError):
                os.link(self._path, keeper)
        try:
            stand_in = swap_in(self._path, data, _try_lock)
            with suppress(OSError):  # the new content is safe by now, whichever inode holds it
                if keeper.exists():
                    self._rewrite(data, status.st_size)
                    os.replace(keeper, self._path)
                    sync_folder(self._path.parent)
            if not self._is_current():
                self._descriptor, stand_in = stand_in, self._descriptor
            os.close(stand_in)
        finally:
            keeper.unlink(missing_ok=True)

    def _rewrite(self, data: bytes, old_size: int) -> None:
        os.fchmod(self._descriptor, PRIVATE)
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        write_all(self._descriptor, data.ljust(old_size))  # padded, for a reader that still has this inode open
        os.ftruncate(self._descriptor, len(data))
        os.fsync(self._descriptor)

    def release(self) -> None:
        if self._is_current() and os.fstat(self._descriptor).st_size == 0:
            self._path.unlink()  # it existed only to be locked
        os.close(self._descriptor)
