"""One GET, streamed to a file: bounded in size, repeated after passing trouble, and with progress."""

import asyncio
import logging
import ssl
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

import aiohttp
from yarl import URL

from berm.diagnostics import failure
from berm.provider.http import USER_AGENT, Response
from berm.provider.streams import Meter
from berm.provider.transport import Proxies, Transport, read_pem

FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30
_RETRIES = 3
_RETRY_VARIABLES = ("TF_REGISTRY_DISCOVERY_RETRY", "TF_PROVIDER_DOWNLOAD_RETRY")
_PASSING = (408, 429, 500, 502, 503, 504)
_CONNECTIONS = 12

_log = logging.getLogger(__name__)


class Sink(NamedTuple):
    file: IO[bytes]
    limit: int
    label: str


class Transfers:
    def __init__(self, directory: Path, environment: Mapping[str, str], say: Callable[[str], None]) -> None:
        self._say = say
        self._authority = read_pem(environment.get("SSL_CERT_FILE", ""), directory, environment, "SSL_CERT_FILE")
        self._proxies = Proxies.from_environment(environment)
        asked = [int(text) for name in _RETRY_VARIABLES if (text := environment.get(name, "")).isdecimal()]
        self._retries = max(asked, default=_RETRIES)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=_CONNECTIONS),
            timeout=aiohttp.ClientTimeout(sock_connect=15, sock_read=60),
            headers={"User-Agent": USER_AGENT},
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = Transport(authority=self._authority).tls()
        if self._authority and (system := ssl.get_default_verify_paths().capath):
            context.load_verify_locations(capath=system)  # as for the peers, a private CA adds to the system's
        return context

    async def close(self) -> None:
        await self._session.close()

    async def get(self, url: URL, headers: Mapping[str, str], sink: Sink) -> Response:
        """Follows no redirect. The body of a success goes to the sink."""
        request = f"GET {url.with_user(None).with_query(None)}"  # a query may be a signature that grants access
        attempt = 0
        while True:
            pause = FIRST_PAUSE * 2 ** min(attempt, 10)
            try:
                response = await self._attempt(request, url, headers, sink)
            except (aiohttp.ClientError, TimeoutError, ValueError) as problem:
                cause, may_pass = _explain(problem)
                _log.debug("%s: %s", request, cause)
                if not may_pass or attempt >= self._retries:
                    raise failure("Download failed", f"{request} failed: {cause}") from None
            else:
                _log.debug("%s: %s", request, response.status)
                if response.status not in _PASSING or attempt >= self._retries:
                    return response
                wait = response.headers.get("Retry-After", "")
                pause = int(wait[:9]) if wait.isdecimal() else pause
            await asyncio.sleep(min(pause, _LONGEST_PAUSE))
            attempt += 1

    async def _attempt(self, request: str, url: URL, headers: Mapping[str, str], sink: Sink) -> Response:
        proxy = self._proxies.for_url(str(url))
        tls = self._tls if url.scheme == "https" else True
        sink.file.seek(0)
        sink.file.truncate()
        async with self._session.get(url, headers=headers, allow_redirects=False, proxy=proxy, ssl=tls) as reply:
            if reply.status == 200:
                await self._receive(reply, sink)
            return Response(request, reply.status, reply.reason or "", reply.headers, b"", uncertain=False)

    async def _receive(self, reply: aiohttp.ClientResponse, sink: Sink) -> None:
        total, received = reply.content_length or 0, 0
        meter = Meter(f"Still downloading {sink.label}", total, self._say)
        async for chunk in reply.content.iter_any():
            received += len(chunk)
            if max(total, received) > sink.limit:
                detail = f"{reply.url.host} sends more than the limit of {sink.limit >> 20} MiB."
                raise failure("Download too large", detail)
            meter.add(sink.file.write(chunk))


def _explain(problem: Exception) -> tuple[str, bool]:
    """The cause and next step, and whether the trouble may pass. Most errors' own text holds the URL or headers."""
    if isinstance(problem, aiohttp.ClientSSLError):
        advice = "For a private CA, set SSL_CERT_FILE to its certificate."
        return f"TLS failed: {getattr(problem.__cause__, 'verify_message', problem.__cause__)}. {advice}", False
    if isinstance(problem, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {problem.status}. Check HTTPS_PROXY and NO_PROXY.", False
    if isinstance(problem, aiohttp.ClientConnectorError):
        advice = "Check your network, and HTTPS_PROXY; without a network, use a mirror or -plugin-dir."
        return f"cannot reach {problem.host}:{problem.port}: {problem.strerror}. {advice}", True
    if isinstance(problem, ValueError):
        return "the address, the proxy's address or the token is malformed.", False
    return "it timed out." if isinstance(problem, TimeoutError) else "the connection broke.", True
