"""Finds the files that `fmt` covers, and rewrites them."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from berm.config.excerpts import without_snippet
from berm.config.files import parse
from berm.diagnostics import BermError, Source, failure
from berm.hcl import read_source
from berm.hcl.formatting import format_source
from berm.state.files import reporting, swap_in

_SUFFIXES = (".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl")


class Formatted(Struct, frozen=True):
    name: str
    old: bytes
    new: bytes

    @property
    def differs(self) -> bool:
        return self.old != self.new


def find_files(directory: Path, target: str, recursive: bool) -> Iterator[str]:
    """Names are relative to `directory`. A file that is named counts even if it is hidden."""
    name = os.path.relpath(directory / target, directory)
    if (directory / name).is_dir():
        yield from _in_folder(directory, name, recursive)
    elif not (directory / name).exists():
        raise failure("Nothing to format", f"There is no file or folder at {name}.")
    elif name.endswith(_SUFFIXES):
        yield name
    else:
        raise failure("Cannot format this kind of file", f"{name} does not end in {', '.join(_SUFFIXES)}.")


def _in_folder(directory: Path, folder: str, recursive: bool) -> Iterator[str]:
    with reporting("Cannot read directory"), os.scandir(directory / folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        name = os.path.normpath(os.path.join(folder, entry.name))
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _in_folder(directory, name, recursive) if recursive else ()
        elif name.endswith(_SUFFIXES):
            yield name


def format_bytes(data: bytes, name: str) -> Formatted:
    try:
        return _format(Source(name, data.decode("utf-8-sig")), data)
    except UnicodeDecodeError:
        raise failure("Invalid character encoding", f"{name} is not valid UTF-8.") from None


def format_file(directory: Path, name: str) -> Formatted:
    return _format(read_source(directory / name, name), (directory / name).read_bytes())


def _format(source: Source, data: bytes) -> Formatted:
    try:
        if "\n" not in source.text.strip():
            parse(source)  # refuses lines that end in a bare carriage return
        return Formatted(source.filename, data, format_source(source).encode())
    except BermError as problem:
        if not source.filename.endswith(".tfvars"):
            raise
        raise BermError(*[without_snippet(each, source.filename) for each in problem.diagnostics]) from None


def write_back(directory: Path, formatted: Formatted) -> None:
    """A crash or a full disk leaves the old text or the new. Links, mode and owner stay as they are."""
    path = (directory / formatted.name).resolve()
    with reporting(f"Failed to write {formatted.name}"):
        with path.open("r+b") as file:  # refused for a file that is not ours to change
            status = os.fstat(file.fileno())

        def like_the_old(descriptor: int) -> None:
            with suppress(PermissionError):
                os.fchown(descriptor, status.st_uid, status.st_gid)
            os.fchmod(descriptor, status.st_mode & 0o7777)

        os.close(swap_in(path, formatted.new, like_the_old))


def unified_diff(formatted: Formatted) -> str:
    """From the system's `diff`, as the peers take it. Python's own is quadratic in a long file of like lines."""
    with reporting("Failed to generate a diff"), TemporaryDirectory(prefix="berm-") as folder:
        old = Path(folder) / "old"
        old.write_bytes(formatted.old)
        command = ["diff", "-u", "-L", f"old/{formatted.name}", "-L", f"new/{formatted.name}", str(old), "-"]
        done = subprocess.run(command, input=formatted.new, capture_output=True, check=False)
    if done.returncode > 1:
        raise failure("Failed to generate a diff", done.stderr.decode(errors="replace"))
    return done.stdout.decode()
