"""The sending side of SCP, which small images have where they lack SFTP.

asyncssh's own client is of no use here: it puts the destination into the remote command unquoted.
"""

import io
import os
import stat
from pathlib import Path

from asyncssh import SSHClientProcess

from berm.provisioners.base import RemoteError

_CHUNK = 1 << 18


class Sender:
    def __init__(self, receiver: SSHClientProcess[bytes]) -> None:
        self._receiver = receiver

    async def confirm(self) -> None:
        """The receiver answers its start and each step with a zero byte, or else with a message."""
        status = await self._receiver.stdout.read(1)
        if status == b"\0":
            return
        if status:
            message = status.lstrip(b"\1\2") + await self._receiver.stdout.readline()
        else:
            message = await self._receiver.stderr.read() or b"the remote scp ended early"
        raise RemoteError(f"Upload failed: {message.decode(errors='replace').strip()}")

    async def _send(self, data: bytes) -> None:
        self._receiver.stdin.write(data)
        await self.confirm()

    async def _announce(self, header: str, name: str) -> None:
        if "\n" in name:
            raise RemoteError(f"SCP cannot send {name!r}, since its name holds a line break.")
        await self._send(os.fsencode(f"{header} {name}\n"))

    async def file(self, source: Path | bytes, name: str, mode: int = 0o644) -> None:
        if isinstance(source, Path) and not stat.S_ISREG(source.stat().st_mode):
            raise RemoteError(f"{source} is not a regular file.")
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
            remaining = stream.seek(0, os.SEEK_END)
            stream.seek(0)
            await self._announce(f"C{mode:04o} {remaining}", name)
            while remaining:
                if not (chunk := stream.read(min(remaining, _CHUNK))):
                    raise RemoteError(f"{name} became shorter while it was being sent.")
                remaining -= len(chunk)
                self._receiver.stdin.write(chunk)
                await self._receiver.stdin.drain()
        await self._send(b"\0")

    async def directory(self, source: Path, name: str, around: tuple[Path, ...] = ()) -> None:
        """Without a name, sends only the entries. Symbolic links are followed."""
        if (real := source.resolve()) in around:
            raise RemoteError(f"{source} is a link to a directory that holds it.")
        if name:
            await self._announce("D0755 0", name)
        for entry in sorted(source.iterdir()):
            if entry.is_dir():
                await self.directory(entry, entry.name, (*around, real))
            else:
                await self.file(entry, entry.name)
        if name:
            await self._send(b"E\n")
