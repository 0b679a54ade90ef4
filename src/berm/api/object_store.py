"""Swift, reached with the OpenStack provider's login. Backends block, so that runs on an event loop of its own."""

import asyncio
import threading
import weakref
from collections.abc import Coroutine, Mapping
from pathlib import Path
from typing import Any, TypeVar

from berm.diagnostics import failure
from berm.provider.errors import CallError
from berm.provider.http import Response
from berm.provider.masking import OPAQUE_BODIES
from berm.providers.openstack.service import Service
from berm.providers.openstack.session import Session
from berm.providers.openstack.settings import Access, resolve
from berm.state.backends import Reply
from berm.state.backends.settings import Settings
from berm.state.storage import FAILED

T = TypeVar("T")


class SwiftAccount:
    def __init__(self, block: Settings, environment: Mapping[str, str], directory: Path) -> None:
        settings = resolve(block, environment, directory)
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=_serve, args=(self._loop,), daemon=True)
        thread.start()
        self._session = self._wait(_session(settings.access))
        weakref.finalize(self, _stop, self._loop, thread, self._session)
        self.url = self._wait(Service(self._session, "object-store", settings.region).endpoint())[0]

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except CallError as problem:
            raise failure(FAILED, problem.detail) from None

    def send(self, method: str, path: str, headers: Mapping[str, str], body: bytes | None) -> Reply:
        async def exchange() -> Response:
            OPAQUE_BODIES.set(True)
            return await self._session.send(method, f"{self.url}/{path}", dict(headers), body, once=False)

        response = self._wait(exchange())
        return Reply(response.status, response.headers, response.body)


async def _session(access: Access) -> Session:
    return Session.shared(access)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _stop(loop: asyncio.AbstractEventLoop, thread: threading.Thread, session: Session) -> None:
    async def stop() -> None:
        await session.release()
        loop.stop()

    asyncio.run_coroutine_threadsafe(stop(), loop)
    if thread is not threading.current_thread():
        thread.join(1)
