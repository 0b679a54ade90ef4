"""A host reached over SSH, perhaps through a proxy and a bastion."""

import asyncio
import os
import posixpath
import shlex
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import asyncssh
import python_socks
from python_socks.async_.asyncio import Proxy

from berm.provider.provisioner import Output
from berm.provisioners.base import Local, RemoteError
from berm.provisioners.connection import Connection, Login
from berm.provisioners.credentials import login_options, open_agent
from berm.provisioners.output import relay
from berm.provisioners.scp import Sender

FAILURES = (
    RemoteError,
    OSError,
    asyncssh.Error,
    python_socks.ProxyError,
    python_socks.ProxyConnectionError,
    python_socks.ProxyTimeoutError,
    UnicodeError,  # a host name that cannot be one
)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0
_ATTEMPT_SECONDS = 30.0
_KEEPALIVE: dict[str, Any] = {"keepalive_interval": 5, "keepalive_count_max": 24}
_TERMINAL = {"term_type": "xterm", "term_size": (80, 40), "term_modes": {asyncssh.PTY_ECHO: 0}}


def describe(problem: BaseException) -> str:
    if isinstance(problem, asyncssh.HostKeyNotVerifiable):
        return "the host key does not match"
    if isinstance(problem, OSError) and problem.errno and problem.errno > 0:
        return (f"{problem.filename}: " if problem.filename else "") + os.strerror(problem.errno)
    return str(problem) or "no answer"


class Host:
    def __init__(self, connection: Connection, local: Local) -> None:
        self.connection = connection
        self.is_unix = connection.platform == "unix"
        self._local = local
        self._cleanup = AsyncExitStack()
        self._client: asyncssh.SSHClientConnection | None = None

    async def close(self) -> None:
        await self._cleanup.aclose()

    async def connect(self, output: Output) -> None:
        """Any failure is retried: a new server takes a while to listen, and longer to get its keys."""
        if self._client and not self._client.is_closed():
            return
        connection = self.connection
        agent, keys = await open_agent(connection, self._local, self._cleanup)
        hops = [(login, login_options(login, keys)) for login in (connection.bastion, connection.target) if login]
        hops[-1][1]["agent_forwarding"] = agent or False
        for line in _announcement(connection, bool(agent)):
            output(line)
        pause, cause = _FIRST_PAUSE, "no answer"
        try:
            async with asyncio.timeout(connection.timeout):
                while cause := await self._attempt(hops):
                    await asyncio.sleep(pause)
                    pause = min(pause * 2, _LONGEST_PAUSE)
        except TimeoutError:
            detail = f"No connection to {connection.target} within the timeout of {connection.timeout:g}s"
            raise RemoteError(f"{detail}. Last error: {cause}.") from None
        output("Connected!")

    async def _attempt(self, hops: list[tuple[Login, dict[str, Any]]]) -> str:
        """Returns why it failed, if it did."""
        client = None
        async with AsyncExitStack() as opened:
            for login, options in hops:
                try:
                    async with asyncio.timeout(_ATTEMPT_SECONDS):
                        route = {"tunnel": client} if client else await self._first_leg(login)
                        client = await asyncssh.connect(login.host, login.port, **options, **route, **_KEEPALIVE)
                except FAILURES as problem:
                    return (f"at the bastion {login}: " if login.prefix else "") + describe(problem)
                opened.push_async_exit(client)
            self._cleanup.push_async_exit(opened.pop_all())
        self._client = client
        return ""

    async def _first_leg(self, login: Login) -> dict[str, Any]:
        if not (proxy := self.connection.proxy):
            return {}
        kind = python_socks.ProxyType.SOCKS5 if proxy.scheme.startswith("socks") else python_socks.ProxyType.HTTP
        dialer = Proxy(kind, proxy.host, proxy.port, proxy.user_name or None, proxy.user_password, rdns=True)
        try:
            return {"sock": await dialer.connect(login.host, login.port)}
        except FAILURES as problem:
            raise RemoteError(f"at the proxy {proxy.host} port {proxy.port}: {describe(problem)}") from None

    @asynccontextmanager
    async def _process(self, words: list[str], **options: Any) -> AsyncIterator[asyncssh.SSHClientProcess[bytes]]:
        assert self._client
        command = shlex.join(words) if self.is_unix else subprocess.list2cmdline(words)
        process = await self._client.create_process(command, encoding=None, **options)
        try:
            yield process
        finally:
            process.close()  # without waiting, which a command that ignores the hangup would make endless

    async def execute(self, program: str, output: Output) -> None:
        """Runs on a terminal where there is one, which `sudo` may insist on."""
        terminal = _TERMINAL if self.is_unix else {}
        async with self._process([program], stdin=asyncssh.DEVNULL, stderr=asyncssh.STDOUT, **terminal) as process:
            await relay(process.stdout.read, output)
            await process.wait_closed()
        if process.exit_signal:
            raise RemoteError(f'error executing "{program}": Process was ended by signal {process.exit_signal[0]}')
        if process.exit_status is None:
            raise RemoteError(f'error executing "{program}": The connection ended before the script did')
        if process.exit_status:
            raise RemoteError(f'error executing "{program}": Process exited with status {process.exit_status}')

    @asynccontextmanager
    async def _scp(self, flags: list[str], destination: str) -> AsyncIterator[Sender]:
        destination = f"./{destination}" if destination.startswith("-") else destination
        async with self._process(["scp", *flags, "-t", destination]) as process:
            sender = Sender(process)
            await sender.confirm()
            yield sender
            process.stdin.write_eof()
            await process.wait_closed()

    async def upload(self, source: Path | bytes, destination: str, *, private_program: bool = False) -> None:
        # Without -d, a missing parent directory would become the file. With -p, an existing file gets the mode too.
        flags = ["-d"] * (not destination.endswith("/")) + ["-p"] * (private_program and self.is_unix)
        async with self._scp(flags, posixpath.dirname(destination) or ".") as sender:
            await sender.file(source, posixpath.basename(destination.rstrip("/")), 0o700 if private_program else 0o644)

    async def upload_directory(self, source: Path, name: str, destination: str) -> None:
        async with self._scp(["-r"], destination) as sender:
            await sender.directory(source, name)


def _announcement(connection: Connection, agent: bool) -> list[str]:
    def login_facts(login: Login) -> dict[str, object]:
        return {
            "Host": login.host,
            "User": login.user,
            "Password": bool(login.password),
            "Private key": bool(login.private_key),
            "Certificate": bool(login.certificate),
            "SSH Agent": agent,
            "Checking Host Key": bool(login.host_key),
        }

    target = login_facts(connection.target) | {"Target Platform": connection.platform}
    sections = {"Connecting to remote host via SSH...": target}
    if connection.bastion:
        sections["Using configured bastion host..."] = login_facts(connection.bastion)
    if proxy := connection.proxy:
        sections["Using configured proxy host..."] = {
            "ProxyHost": proxy.host,
            "ProxyPort": proxy.port,
            "ProxyUserName": proxy.user_name,
            "ProxyUserPassword": bool(proxy.user_password),
        }
    lines = []
    for title, facts in sections.items():
        lines.append(title)
        lines += [f"  {name}: {str(fact).lower() if isinstance(fact, bool) else fact}" for name, fact in facts.items()]
    return lines
