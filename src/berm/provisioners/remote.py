"""`remote-exec` runs scripts on a host, and `file` copies to it."""

import errno
import os
import posixpath
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from berm.diagnostics import Diagnostic, error, failure
from berm.provider.provisioner import Output
from berm.provisioners.base import CONNECTION, Local, RemoteError, arguments, given
from berm.provisioners.connection import check_connection, obstacle, read_connection
from berm.schema import BlockSchema
from berm.values import STRING, Null, Object, Sequence, list_of

if TYPE_CHECKING:
    from berm.provisioners.ssh import Host


class _Remote:
    name: str
    schema: BlockSchema
    alternatives: tuple[str, ...]  # exactly one of them must be set
    connection_schema = CONNECTION

    def __init__(self, local: Local) -> None:
        self._local = local

    def validate(self, config: Object, connection: Object | None) -> list[Diagnostic]:
        summary = f"Invalid {self.name} provisioner configuration"
        problems = check_connection(connection)
        if sum(not isinstance(config[name], Null) for name in self.alternatives) != 1:
            problems.append(error(summary, f"Exactly one of these must be set: {', '.join(self.alternatives)}."))
        return problems

    @asynccontextmanager
    async def _host(self, connection: Object | None) -> AsyncIterator["Host"]:
        """The host is not connected yet, so that a missing local file fails without waiting for it."""
        summary = f"{self.name} provisioner error"
        if reason := obstacle(connection):
            raise failure(summary, reason)
        assert connection
        from berm.provisioners.ssh import FAILURES, Host, describe

        host = Host(read_connection(connection), self._local)
        try:
            yield host
        except FAILURES as problem:
            raise failure(summary, describe(problem)) from None
        finally:
            await host.close()


def _require_text(config: Object, *names: str) -> None:
    for name in names:
        value = config[name]
        if value == "" or (isinstance(value, Sequence) and any(isinstance(e, Null) or e == "" for e in value)):
            raise RemoteError(f'"{name}" cannot hold an empty or null string.')


class RemoteExec(_Remote):
    name = "remote-exec"
    schema = arguments("", inline=list_of(STRING), script=STRING, scripts=list_of(STRING))
    alternatives = ("inline", "script", "scripts")

    async def run(self, config: Object, connection: Object | None, output: Output, *, secret: bool) -> None:
        async with self._host(connection) as host:
            scripts = self._scripts(config)
            await host.connect(output)
            for script in scripts:
                await host.connect(output)  # the script before may have restarted the SSH server
                await _run_script(host, script, output)

    def _scripts(self, config: Object) -> list[bytes]:
        _require_text(config, *self.alternatives)
        values = given(config)
        if "inline" in values:
            return ["".join(f"{line}\n" for line in values["inline"]).encode()]
        paths = values["scripts"] if "scripts" in values else [values["script"]]
        return [(self._local.directory / path).read_bytes() for path in paths]


async def _run_script(host: "Host", script: bytes, output: Output) -> None:
    path = host.connection.script_path.replace("%RAND%", str(random.getrandbits(31)))
    if host.is_unix:
        path = path if "/" in path else f"./{path}"
        script = script if script.startswith(b"#!") else b"#!/bin/sh\n" + script
    await host.upload(script, path, private_program=True)
    await host.execute(path, output)
    from berm.provisioners.ssh import FAILURES

    # Emptied, since it may hold secrets. The script may also have rebooted the host, which is no failure.
    with suppress(*FAILURES):
        await host.upload(b"", path, private_program=True)


class File(_Remote):
    name = "file"
    schema = arguments("destination", source=STRING, content=STRING, destination=STRING)
    alternatives = ("source", "content")

    async def run(self, config: Object, connection: Object | None, output: Output, *, secret: bool) -> None:
        async with self._host(connection) as host:
            _require_text(config, "source", "destination")
            values = given(config)
            if "destination" not in values:
                raise RemoteError('"destination" cannot be null.')
            source = self._local.path(values["source"]) if "source" in values else values["content"].encode()
            if not isinstance(source, bytes) and not source.exists():
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), values["source"])
            await host.connect(lambda line: None)
            if isinstance(source, bytes) or not source.is_dir():
                await host.upload(source, values["destination"])
            else:
                # "dir" sends the directory itself; "dir/" and "dir/." only what is in it.
                name = posixpath.basename(values["source"])
                await host.upload_directory(source, "" if name in (".", "..") else name, values["destination"])
