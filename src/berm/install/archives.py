"""Unpacks archives that nobody has vouched for."""

import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from berm.diagnostics import BermError, failure

MAX_BYTES = 4 << 30
MAX_ENTRIES = 100_000
_LONGEST_LINK = 4096
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError)


def unpack(archive: Path, folder: Path, *, is_zip: bool) -> None:
    """`folder` is new, and the caller discards it after an error."""
    folder.mkdir()
    unpacker = _Unpacker(folder.resolve())
    try:
        (unpacker.read_zip if is_zip else unpacker.read_tar)(archive)
        unpacker.make_links()
    except (*_DAMAGE, OSError) as problem:
        cause = problem.strerror if isinstance(problem, OSError) and problem.strerror else problem
        raise failure("Unreadable archive", f"The archive cannot be unpacked: {cause}.") from None


def require_contained(folder: Path) -> None:
    """Raises if a link leads out of the folder, or would once the folder has another name."""
    root = folder.resolve()
    for link in (path for path in root.rglob("*") if path.is_symlink()):
        name, target = link.relative_to(root), link.readlink()
        climbs_out = os.path.normpath(name.parent / target).split("/")[0] == ".."
        if (
            target.is_absolute()
            or climbs_out
            or not Path(os.path.realpath(link, strict=link.exists())).is_relative_to(root)
        ):
            raise _unsafe(str(name), "is a link that leads outside its folder")


class _Unpacker:
    """Links are made last, so that no file is written through one."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._links: dict[str, str] = {}
        self._bytes = self._entries = 0

    def read_zip(self, path: Path) -> None:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():  # zipfile reads no more of an entry than its declared size
                self._count(entry.file_size)
            for entry in archive.infolist():
                mode = entry.external_attr >> 16
                if entry.is_dir():
                    self._place(entry.filename).mkdir(parents=True, exist_ok=True)
                elif stat.S_ISLNK(mode):
                    with archive.open(entry) as link:
                        self._links[entry.filename] = os.fsdecode(link.read(_LONGEST_LINK))
                else:
                    self._write(entry.filename, mode, partial(archive.open, entry))

    def read_tar(self, path: Path) -> None:
        with tarfile.open(path) as archive:
            for entry in archive:
                self._count(entry.size)
                if entry.isdir():
                    self._place(entry.name).mkdir(parents=True, exist_ok=True)
                elif entry.issym():
                    self._links[entry.name] = entry.linkname
                elif entry.islnk():
                    os.link(self._place(entry.linkname), self._place(entry.name, with_parent=True))
                elif entry.isfile():
                    self._write(entry.name, entry.mode, partial(archive.fileobject, archive, entry))
                else:
                    raise _unsafe(entry.name, "is a device or a pipe")

    def make_links(self) -> None:
        for name, target in self._links.items():
            parent = self._place(name).parent
            if os.path.realpath(parent) != str(parent):
                raise _unsafe(name, "lies behind a link")
            self._place(name, with_parent=True).symlink_to(target)
        require_contained(self._root)

    def _count(self, size: int) -> None:
        self._bytes += size
        self._entries += 1
        if self._bytes > MAX_BYTES or self._entries > MAX_ENTRIES:
            detail = f"An archive may hold up to {MAX_BYTES >> 30} GiB, in up to {MAX_ENTRIES:,} files."
            raise failure("Archive too large", detail)

    def _place(self, name: str, with_parent: bool = False) -> Path:
        if name.startswith("/") or ".." in name.replace("\\", "/").split("/"):
            raise _unsafe(name, "lies outside its folder")
        if with_parent:
            (self._root / name).parent.mkdir(parents=True, exist_ok=True)
        return self._root / name

    def _write(self, name: str, mode: int, open_entry: Callable[[], IO[bytes]]) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        descriptor = os.open(self._place(name, with_parent=True), flags, 0o777 if mode & 0o111 else 0o666)
        with open(descriptor, "wb") as file, open_entry() as content:
            shutil.copyfileobj(content, file)


def _unsafe(name: str, fault: str) -> BermError:
    return failure("Unsafe archive", f"The archive's entry {name[:200]!r} {fault}.")
