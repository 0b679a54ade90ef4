"""One login, shared by the provider blocks that have the same credentials."""

import asyncio
from time import time
from typing import Any, ClassVar

from berm.diagnostics import BermError
from berm.provider.http import Body, HttpClient, Response
from berm.providers.openstack.faults import is_passing
from berm.providers.openstack.login import LoginRefusedError, Token, log_in
from berm.providers.openstack.settings import Access

_LOGINS_PER_REQUEST = 3
_RENEWAL_PAUSE = 30
_MOST_REDIRECTS = 5


class Session:
    _open: ClassVar[list["Session"]] = []

    def __init__(self, access: Access) -> None:
        self.access = access
        self.services: dict[tuple[str, str], Any] = {}  # by region and type
        self.client = HttpClient(access.transport, is_passing)
        self._loop = asyncio.get_running_loop()
        self._users = 0
        self._login: asyncio.Task[Token] | None = None
        self._token: Token | None = None
        self._next_try = 0.0  # of an early renewal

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
        """If the first login fails, it is not tried again. If an early renewal does, the old token serves meanwhile."""
        if self._login is None:
            self._login = asyncio.create_task(self._log_in())
        token = self._token or await asyncio.shield(self._login)
        if self.access.renew and time() >= max(token.renew_at, self._next_try):
            try:
                return await self._renew(token)
            except BermError:
                self._next_try = time() + _RENEWAL_PAUSE
        return token

    async def _log_in(self) -> Token:
        self._token = await log_in(self.access, self.client)
        return self._token

    async def _renew(self, stale: Token) -> Token:
        assert self._login and self._token
        if self._token is not stale:
            return self._token
        if self._login.done() and not isinstance(self._login.exception(), LoginRefusedError):
            self._login = asyncio.create_task(self._log_in())
        return await asyncio.shield(self._login)

    async def send(self, method: str, url: str, headers: dict[str, str], body: Body, once: bool) -> Response:
        if not self.access.allow_caches:
            headers["Cache-Control"] = "no-cache"
        token = await self.token()
        for remaining in reversed(range(_LOGINS_PER_REQUEST)):
            headers["X-Auth-Token"] = token.secret
            response = await self._follow(method, url, headers, body, once)
            if response.status != 401 or not self.access.renew or not remaining:
                break
            try:
                token = await self._renew(token)
            except BermError as problem:
                if remaining == 1 or isinstance(problem, LoginRefusedError):
                    raise
        return response.hiding(token.secret)

    async def _follow(self, method: str, url: str, headers: dict[str, str], body: Body, once: bool) -> Response:
        """Only a read follows a redirect, and only within its origin, so that the token goes nowhere else."""
        for _ in range(_MOST_REDIRECTS):
            response = await self.client.send(method, url, headers, body, repeatable=not once)
            if method not in ("GET", "HEAD") or not (target := response.redirection(url)):
                break
            url = target
        return response
