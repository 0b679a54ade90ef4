"""An HTTP client that bounds the requests in flight, repeats only what is safe to, and explains its failures."""

import asyncio
import logging
import os
import random
import re
import ssl
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from time import monotonic, strftime, time
from typing import Any
from urllib.parse import urljoin

import aiohttp
import msgspec
from yarl import URL

from berm.provider.errors import CallError, Refusal, redact
from berm.provider.masking import Transcript, safe_url
from berm.provider.pacing import Pacer
from berm.provider.transport import Transport
from berm.values.secrecy import loggable
from berm.version import __version__

USER_AGENT = f"berm/{__version__}"

_log = logging.getLogger(__name__)

_RETRIES = 4
_RETRIES_WHEN_THROTTLED = 10
_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 60
_CONNECT_SECONDS = 15
_REPLY_SECONDS = 300
# Shorter than servers keep an idle connection: one that closes under a create leaves its outcome unknown.
_IDLE_SECONDS = 1.5
_OVERLOADED = (502, 503, 504)
_SERVER_ERRORS = (500, *_OVERLOADED)
# What HAProxy, Apache, nginx and Keystone's middleware say with a 503 when they have not passed the request on.
_TURNED_AWAY = re.compile(
    rb"No server is available to handle this request|temporarily unable to service your\s+request"
    rb"|<h1>503 Service Temporarily Unavailable</h1>|Keystone service is temporarily unavailable"
)
_UNCERTAIN = "The request may have taken effect all the same."

Body = bytes | aiohttp.Payload | None  # no log shows a `Payload`
Receiver = Callable[[aiohttp.ClientResponse], Awaitable[None]]  # takes the body of a success; see `streams`


class Response(msgspec.Struct, frozen=True):
    request: str  # the method and URL
    status: int
    reason: str
    headers: Mapping[str, str]
    body: bytes
    uncertain: bool  # an error that does not show whether the request took effect
    tries: str = ""  # how often and for how long, if it was sent more than once

    def json(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object."""
        try:
            document = msgspec.json.decode(self.body)
        except (ValueError, RecursionError):
            return {}
        return document if isinstance(document, dict) else {}

    @property
    def text(self) -> str:
        """The start of the body, without the markup of an error page."""
        page = self.body[:4000].decode(errors="replace")
        return " ".join(re.sub(r"<[^<>]*>", " ", page).split())[:500]

    def redirection(self, url: str) -> str | None:
        """Where a request for `url` is to go instead, if that may see its credentials: its origin, or its HTTPS."""
        if self.status in (301, 302, 303, 307, 308) and (location := self.headers.get("Location")):
            with suppress(ValueError):
                target = urljoin(url, location)
                origin = URL(url).origin()
                if str(URL(target).origin()) in (str(origin), str(origin.with_scheme("https"))):
                    return target
        return None

    def hiding(self, secret: str) -> "Response":
        """An error page may repeat the request's headers."""
        if self.status < 300:
            return self
        return msgspec.structs.replace(self, body=redact(self.body.decode(errors="replace"), [secret]).encode())

    def refusal(
        self, message: str, request_id: str, kind: str = "", missing: bool = False, advice: str = ""
    ) -> Refusal:
        tries = f" ({self.tries})" if self.tries else ""
        lines = [f"{self.request} answered {self.status} {self.reason}{tries}{': ' if message else '.'}{message}"]
        if location := self.headers.get("Location"):
            lines.append(f"It points to {location}, where berm does not take your credentials unasked.")
        if self.uncertain:
            lines.append(_UNCERTAIN)
        if advice:
            lines.append(advice)
        if request_id:
            lines.append(f"Request ID: {request_id}")
        refusal = Refusal("\n\n".join(lines), self.status, message, kind, missing)
        refusal.uncertain = self.uncertain
        return refusal


class HttpClient:
    def __init__(self, transport: Transport, is_passing: Callable[[Response], bool] = lambda _: False) -> None:
        """`is_passing` knows the API's own refusals that change nothing and soon end."""
        self._is_passing = is_passing
        self._transport = transport
        self._pacer = Pacer()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=_REPLY_SECONDS),
            headers={"User-Agent": USER_AGENT},
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self._session._retry_connection = False  # aiohttp would repeat any PUT, even one that makes an object

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return self._transport.tls()

    async def close(self) -> None:
        await self._session.close()

    async def send(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: Body,
        *,
        repeatable: bool,
        receive: Receiver | None = None,
    ) -> Response:
        """`url` is escaped already. A request that is not `repeatable` is sent again only if it surely did nothing."""
        request = f"{method} {safe_url(url)}"
        proxy = self._transport.proxies.for_url(url)
        retries = max(_RETRIES, self._transport.retries)
        started = monotonic()
        attempt = 0
        while True:
            pause = min(_FIRST_PAUSE * 2 ** min(attempt, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1)
            try:
                response = await self._exchange(request, method, url, headers, body, proxy, repeatable, receive)
            except (aiohttp.ClientError, TimeoutError, ValueError) as problem:
                cause, sent, passes = _diagnose(problem, url)
                self._log(f"{request}: {cause}")
                if not passes or attempt >= retries or (sent and not repeatable):
                    via = f" through the proxy {safe_url(proxy)}" if proxy else ""
                    tries = _tries(attempt, started)
                    doubt = f"\n\n{_UNCERTAIN}" if sent and not repeatable else ""
                    raise CallError(f"{request}{via} failed ({tries}): {cause}{doubt}", uncertain=bool(doubt)) from None
            else:
                self._log(f"{request}: {response.status} {response.reason} ({monotonic() - started:.3f} s)")
                _log_in_full(headers, body, response)
                if attempt >= self._retries_for(response, retries):
                    return msgspec.structs.replace(response, tries=_tries(attempt, started)) if attempt else response
                pause = max(pause, min(_asked_pause(response), _LONGEST_PAUSE))
            attempt += 1
            await asyncio.sleep(pause)

    def _retries_for(self, response: Response, usual: int) -> int:
        if _is_throttled(response):
            return max(usual, _RETRIES_WHEN_THROTTLED)
        if response.status in _SERVER_ERRORS:
            return 0 if response.uncertain else usual
        if response.status == 408:  # the server gave up before it had the whole request
            return usual
        return usual if response.status >= 400 and self._is_passing(response) else 0

    async def _exchange(
        self,
        request: str,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: Body,
        proxy: str | None,
        repeatable: bool,
        receive: Receiver | None,
    ) -> Response:
        async with (
            self._pacer.turn() as turn,
            self._session.request(
                method,
                URL(url, encoded=True),
                headers=headers,
                data=body,
                allow_redirects=False,
                proxy=proxy,
                proxy_headers={"User-Agent": USER_AGENT} if proxy else None,
                ssl=self._tls if url.startswith("https:") else True,
            ) as reply,
        ):
            if receive and reply.status == 200:
                await receive(reply)
            content = await reply.read()
            untouched = reply.status == 501 or (reply.status == 503 and _TURNED_AWAY.search(content))
            uncertain = reply.status >= 500 and not (repeatable or untouched)
            response = Response(request, reply.status, reply.reason or "", reply.headers, content, uncertain)
            turn.refused = _is_throttled(response) or reply.status in _OVERLOADED
            if _is_throttled(response):  # a rate limit is on the client, not on one request
                self._pacer.hold(min(max(_asked_pause(response), _FIRST_PAUSE), _LONGEST_PAUSE))
            return response

    def _log(self, line: str) -> None:
        if not (_log.isEnabledFor(logging.DEBUG) or self._transport.log or self._transport.log_file):
            return
        line = loggable(line)
        _log.debug("%s", line)
        if self._transport.log:
            print(f"[DEBUG] {line}", file=sys.stderr)
        if self._transport.log_file:
            with suppress(OSError), self._transport.log_file.open("a", encoding="utf-8") as file:
                print(strftime("%Y-%m-%dT%H:%M:%S%z"), line, file=file)  # a full disk must not lose a reply


def _log_in_full(headers: Mapping[str, str], body: object, response: Response) -> None:
    if _log.isEnabledFor(logging.DEBUG):
        transcript = Transcript()
        lines = [*transcript.lines(">", headers, body), *transcript.lines("<", response.headers, response.body)]
        _log.debug("%s", loggable("\n".join([response.request, *lines])))


def _tries(attempt: int, started: float) -> str:
    return f"{attempt + 1} attempt{'s' * bool(attempt)} in {monotonic() - started:.1f} seconds"


def _is_throttled(response: Response) -> bool:
    """Rate limiters from before status 429 answer 413, or Swift's 498."""
    return response.status in (429, 498) or (response.status == 413 and _asked_pause(response) > 0)


def _asked_pause(response: Response) -> float:
    """Retry-After holds seconds or a date."""
    asked = response.headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        return float(asked) if asked.isdecimal() else parsedate_to_datetime(asked).timestamp() - time()
    return 0


def _diagnose(problem: Exception, url: str) -> tuple[str, bool, bool]:
    """The cause and next step, whether the request may have arrived, and whether the trouble may pass."""
    if isinstance(problem, aiohttp.ClientConnectorCertificateError):
        reason = getattr(problem.certificate_error, "verify_message", problem.certificate_error)
        advice = "Give the provider the certificate of the CA that signed it, and check the host name."
        return f"the server's TLS certificate is not trusted: {reason}. {advice}", False, False
    if isinstance(problem, aiohttp.ClientSSLError):
        advice = "Check that the server speaks HTTPS, and whether it wants a client certificate."
        return f"the TLS handshake failed: {problem.os_error}. {advice}", False, False
    if isinstance(problem, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {problem.status} {problem.message}. Check HTTPS_PROXY and NO_PROXY.", False, False
    if isinstance(problem, aiohttp.ClientConnectorDNSError):
        return f'DNS has no address for "{problem.host}". Check the name, and your network or VPN.', False, True
    if isinstance(problem, aiohttp.ClientConnectorError):
        reason = os.strerror(problem.errno) if problem.errno else "the connection was closed"
        if isinstance(problem, aiohttp.ClientProxyConnectionError):
            advice = "Check HTTP_PROXY, HTTPS_PROXY and NO_PROXY."
            return f"cannot connect to the proxy {problem.host}:{problem.port}: {reason}. {advice}", False, True
        return f"cannot connect to {problem.host}:{problem.port}: {reason}. Check the address and port.", False, True
    if isinstance(problem, aiohttp.ConnectionTimeoutError):
        return "connecting timed out. Check the address, and your firewall, VPN or proxy.", False, False
    if isinstance(problem, TimeoutError):
        return f"timed out after {_REPLY_SECONDS} seconds without a reply. The server may be overloaded.", True, False
    if isinstance(problem, (ValueError, aiohttp.NonHttpUrlClientError)):
        return "the URL, the proxy's URL or a header is malformed.", False, False
    # The text of other errors can hold the request's headers.
    reason = str(problem) if isinstance(problem, OSError) else type(problem).__name__
    # With TLS 1.3, a server turns a client's certificate down only after the handshake.
    advice = " Check whether the server wants a client certificate." * url.startswith("https:")
    return f"the connection broke before a whole reply came ({reason}).{advice}", True, True
