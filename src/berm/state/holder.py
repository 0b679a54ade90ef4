"""Who holds a lock, and whether that process is provably dead.

The proof travels in the lock's ID, since that is all that GitLab tells of a holder. It has the shape of a UUID: eight
bytes for the host, boot and PID namespace, four for the process ID, and four random ones.
"""

import getpass
import os
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path

from berm.state.storage import LockInfo
from berm.values import dump_json, load_json
from berm.version import LANGUAGE_VERSION

_FIELDS = ("ID", "Operation", "Info", "Who", "Version", "Created", "Path")
_in_use: set[str] = set()  # by this process, which may outlive a run whose backend went away


@cache
def _realm() -> bytes:
    try:
        boot, namespace = Path("/proc/sys/kernel/random/boot_id").read_text(), os.readlink("/proc/self/ns/pid")
    except OSError:
        return os.urandom(8)  # no other process will match it, so none can claim a proof
    return sha256(f"{os.uname().nodename} {boot} {namespace}".encode()).digest()[:8]


def new_id() -> str:
    id = str(uuid.UUID(bytes=_realm() + os.getpid().to_bytes(4) + os.urandom(4)))
    _in_use.add(id)
    return id


def retire(id: str) -> None:
    _in_use.discard(id)


def is_dead(id: str) -> bool:
    try:
        raw = uuid.UUID(id).bytes
    except ValueError:
        return False
    pid = int.from_bytes(raw[8:12])
    if raw[:8] != _realm():
        return False
    if pid == os.getpid():
        return id not in _in_use
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    except (PermissionError, OverflowError):
        pass
    return False


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def who() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user need not have a name
        user = str(os.getuid())
    return f"{user}@{os.uname().nodename}"


def describe(id: str, operation: str, path: str) -> LockInfo:
    values = id, operation, f"berm, process {os.getpid()}", who(), LANGUAGE_VERSION, now(), path
    return dict(zip(_FIELDS, values, strict=True))


def format_info(info: LockInfo) -> bytes:
    """Byte for byte as Go would: a peer's force-unlock on DynamoDB compares the text with its own spelling."""
    text = dump_json(info)
    for character in b"<>&":
        text = text.replace(bytes([character]), b"\\u%04x" % character)
    return text


def parse_info(document: bytes | str) -> LockInfo:
    """Empty if it cannot be read."""
    with suppress(ValueError, AttributeError):
        fields = load_json(document)
        return {name: value for name in _FIELDS if isinstance(value := fields.get(name), str) and value.isprintable()}
    return {}
