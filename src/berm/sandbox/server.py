"""Serves the cloud over HTTP on loopback, from a background thread."""

import asyncio
import hashlib
import os
import socket
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import msgspec
from aiohttp import web

from .api import REGION, Options, Reply, Request, Upload, identity_error_body
from .cloud import STEPS, Cloud
from .errors import ApiError, SandboxError
from .quirks import LOST, Behaviour
from .seed import USERS
from .store import Store

HOST = "127.0.0.1"
MAX_BODY = 2**20
MAX_SECONDS = 10**9
REQUESTS_KEPT = 50_000


class ServedRequest(msgspec.Struct, frozen=True):
    method: str
    path: str  # with its query
    status: int  # 0 if the reply was lost
    user_agent: str


class Sandbox:
    """A local cloud that keeps its data in `directory`, and serves inside a `with` block. Times are in seconds."""

    def __init__(
        self,
        directory: Path,
        *,
        port: int = 0,
        latency: float = 0.0,
        build_time: float = 0.0,
        token_lifetime: float = 86400.0,
        page_size: int = 1000,
        quirks: Iterable[str] = (),
    ) -> None:
        for name, seconds in {"latency": latency, "build time": build_time, "token lifetime": token_lifetime}.items():
            if not 0 <= seconds <= MAX_SECONDS:
                raise SandboxError(f"The sandbox's {name} must be from 0 to {MAX_SECONDS} seconds, not {seconds}.")
        if not 0 <= port <= 65535:
            raise SandboxError(f"The sandbox's port must be from 0 to 65535, not {port}.")
        if page_size < 1:
            raise SandboxError(f"The sandbox's page size must be at least 1, not {page_size}.")
        self.requests: deque[ServedRequest] = deque(maxlen=REQUESTS_KEPT)
        self._directory, self._port, self._latency = directory, port, latency
        self._behaviour = Behaviour(Options(build_time, token_lifetime, page_size), STEPS, quirks)
        self._origin = ""

    def __enter__(self) -> Self:
        with ExitStack() as started:
            store = Store(self._directory)
            started.callback(store.close)
            listener = started.enter_context(self._listen())
            self._cloud = Cloud(store, self._behaviour.options, self._behaviour.steps)
            self._handle = self._behaviour.around(self._cloud.handle)
            self._origin = f"http://{HOST}:{listener.getsockname()[1]}"

            # The socket already listens, so clients that come before the thread runs simply wait in its queue.
            runner, stop = asyncio.Runner(loop_factory=asyncio.new_event_loop), asyncio.Event()
            loop = runner.get_loop()

            def run() -> None:
                with runner:
                    runner.run(self._serve(listener, stop))

            thread = threading.Thread(target=run, name="sandbox", daemon=True)
            thread.start()
            started.callback(thread.join)
            started.callback(loop.call_soon_threadsafe, stop.set)
            self._started = started.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._started.close()
        self._origin = ""

    def environment(self, user: str = "demo") -> dict[str, str]:
        """The OS_* and KUBERMATIC_* variables that log a seeded user in."""
        if not self._origin:
            raise SandboxError("The sandbox is not running.")
        if user not in USERS:
            raise SandboxError(f"The sandbox has no user {user!r}. Its users are {', '.join(USERS)}.")
        return {
            "OS_AUTH_URL": f"{self._origin}/identity/v3",
            "OS_USERNAME": user,
            "OS_PASSWORD": self._cloud.password,
            "OS_PROJECT_NAME": user,
            "OS_USER_DOMAIN_NAME": "Default",
            "OS_PROJECT_DOMAIN_NAME": "Default",
            "OS_REGION_NAME": REGION,
            "OS_IDENTITY_API_VERSION": "3",
            "KUBERMATIC_HOST": self._origin,
            "KUBERMATIC_TOKEN": self._cloud.kubermatic_tokens[user],
        }

    def _listen(self) -> socket.socket:
        try:
            return socket.create_server((HOST, self._port), backlog=1024)
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise SandboxError(f"The sandbox cannot listen on port {self._port}: {reason}. Use another port.") from None

    async def _serve(self, listener: socket.socket, stop: asyncio.Event) -> None:
        runner = web.ServerRunner(web.Server(self._respond, access_log=None), shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        await stop.wait()
        await runner.cleanup()

    async def _respond(self, incoming: web.BaseRequest) -> web.Response:
        try:
            content = await _content(incoming)
        except ApiError as error:
            reply = Reply(error.status, identity_error_body(error))
        except ConnectionError:
            return web.Response(status=400)  # nobody is left to read it
        else:
            await self._travel()
            query: dict[str, list[str]] = {}
            for name, value in incoming.query.items():
                query.setdefault(name, []).append(value)
            path, headers = incoming.rel_url.raw_path, {name.lower(): value for name, value in incoming.headers.items()}
            reply = self._handle(Request(incoming.method, self._origin, path, query, headers, content))
        agent = incoming.headers.get("User-Agent", "")
        self.requests.append(ServedRequest(incoming.method, incoming.raw_path, reply.status, agent))
        await self._travel()
        if reply.status == LOST:
            if incoming.transport:
                incoming.transport.close()
            return web.Response()  # nobody is left to read it
        if incoming.method == "HEAD" and reply.status == 501:  # there is no body to say it in
            return web.Response(status=501, reason="Not Served by the berm Sandbox", headers=reply.headers)
        if isinstance(reply.body, str):
            return web.Response(status=reply.status, headers=reply.headers, text=reply.body, content_type="text/html")
        if reply.body is None or isinstance(reply.body, bytes):
            return web.Response(status=reply.status, headers=reply.headers, body=reply.body)
        body = msgspec.json.encode(reply.body)
        return web.Response(status=reply.status, headers=reply.headers, body=body, content_type="application/json")

    async def _travel(self) -> None:
        """Half of the latency each way, so that a change can be made and its reply still be lost."""
        if self._latency:
            await asyncio.sleep(self._latency / 2)


async def _content(incoming: web.BaseRequest) -> bytes | Upload:
    if incoming.headers.get("Expect", "").lower() == "100-continue":
        await incoming.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    if incoming.headers.get("Content-Type") == "application/octet-stream":
        size, md5, sha512 = 0, hashlib.md5(usedforsecurity=False), hashlib.sha512()
        async for chunk in incoming.content.iter_any():
            size += len(chunk)
            md5.update(chunk)
            sha512.update(chunk)
        return Upload(size, md5.hexdigest(), sha512.hexdigest())
    content = bytearray()
    async for chunk in incoming.content.iter_any():
        content += chunk
        if len(content) > MAX_BODY:
            raise ApiError(413, f"Request is too large. Larger than {MAX_BODY} bytes.")
    return bytes(content)
