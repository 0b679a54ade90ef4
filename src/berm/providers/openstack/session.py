"""One login, shared by the provider blocks that have the same credentials."""

import asyncio
from time import time
from typing import Any, ClassVar

from berm.provider.http import Body, HttpClient, Response
from berm.providers.openstack.faults import is_passing
from berm.providers.openstack.login import Token, log_in
from berm.providers.openstack.settings import Access

_LOGINS_PER_REQUEST = 3


class Session:
    _open: ClassVar[list["Session"]] = []

    def __init__(self, access: Access) -> None:
        self.access = access
        self.services: dict[tuple[str, str], Any] = {}  # by region and type
        self.client = HttpClient(access.transport, is_passing)
        self._loop = asyncio.get_running_loop()
        self._users = 0
        self._login: asyncio.Task[Token] | None = None

    @classmethod
    def shared(cls, access: Access) -> "Session":
        loop = asyncio.get_running_loop()
        session = next((each for each in list(cls._open) if each._loop is loop and each.access == access), None)
        if session is None:
            cls._open.append(session := cls(access))
        session._users += 1
        return session

    async def release(self) -> None:
        self._users -= 1
        if not self._users:
            self._open.remove(self)
            await self.client.close()

    async def token(self) -> Token:
        """A login that failed is not tried again: many tries with a wrong password lock an account."""
        if self._login is None:
            self._login = asyncio.create_task(log_in(self.access, self.client))
        token = await asyncio.shield(self._login)
        return await self._renew(token) if self.access.renew and time() >= token.renew_at else token

    async def _renew(self, stale: Token) -> Token:
        assert self._login
        if self._login.done() and self._login.result() is stale:
            self._login = asyncio.create_task(log_in(self.access, self.client))
        return await asyncio.shield(self._login)

    async def send(self, method: str, url: str, headers: dict[str, str], body: Body, once: bool) -> Response:
        if not self.access.allow_caches:
            headers["Cache-Control"] = "no-cache"
        token = await self.token()
        for remaining in reversed(range(_LOGINS_PER_REQUEST)):
            headers["X-Auth-Token"] = token.secret
            response = await self.client.send(method, url, headers, body, repeatable=not once)
            if response.status != 401 or not self.access.renew or not remaining:
                break
            token = await self._renew(token)
        return response.hiding(token.secret)
