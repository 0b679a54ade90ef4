"""The checksums of a lock file: `h1:` covers a package's files, and `zh:` the archive that they came in."""

import hashlib
import os
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

# Some file systems keep times this coarsely, so a file changed more recently could change again unnoticed.
SETTLING_SECONDS = 2


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def package_hash(package: Path) -> str:
    lines = (f"{file_digest(package / name)}  {name}\n" for name in _file_names(package))
    return "h1:" + b64encode(hashlib.sha256(os.fsencode("".join(lines))).digest()).decode()


def remembered_package_hash(package: Path, data_dir: Path) -> str:
    """Reads the files only if one has changed. Any write moves a file's `ctime`, which no program can set back."""
    statuses = {name: (package / name).stat() for name in _file_names(package)}
    stamp = _digest([(name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses.items()])
    record = data_dir / "berm-checksums" / _digest(os.path.realpath(package))[:32]
    with suppress(OSError, ValueError):
        known_stamp, checksum, end = record.read_text().split("\n")
        if (known_stamp, end) == (stamp, ""):
            return checksum
    settled = all(status.st_ctime < time.time() - SETTLING_SECONDS for status in statuses.values())
    checksum = package_hash(package)
    if settled:
        with suppress(OSError):  # a read-only folder only makes the next run slower
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(f"{stamp}\n{checksum}\n")
    return checksum


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _file_names(package: Path) -> list[str]:
    paths = (Path(folder, name) for folder, _, names in os.walk(package) for name in names)
    return sorted((path.relative_to(package).as_posix() for path in paths), key=os.fsencode)
