"""GET requests: redirects, tokens and service discovery."""

import asyncio
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from yarl import URL

from berm.config.module_addresses import without_secrets
from berm.diagnostics import failure
from berm.install.cli_config import CliConfig
from berm.install.context import shared
from berm.install.credentials import bearer
from berm.install.transfer import Sink, Transfers
from berm.provider.http import Response

T = TypeVar("T")

MAX_DOCUMENT_BYTES = 32 << 20
MAX_DOWNLOAD_BYTES = 2048 << 20
_MAX_REDIRECTS = 10


class Page(NamedTuple):
    url: str  # after redirects, which is where relative links start from
    response: Response

    @property
    def missing(self) -> bool:
        return self.response.status in (404, 410)

    def content(self) -> bytes:
        """Raises unless the server said yes."""
        response = self.response
        if response.status // 100 != 2:
            advice = ""
            if response.status in (401, 403):
                advice = " Check the host's credentials: a TF_TOKEN_ variable or a credentials block for a registry."
            raise failure(
                "Download failed", f"{response.request} answered {response.status} {response.reason}.{advice}"
            )
        return response.body

    def decode(self, type: type[T]) -> T:
        try:
            return msgspec.json.decode(self.content(), type=type)
        except (ValueError, RecursionError) as problem:
            raise failure("Invalid response", f"{self.response.request} broke the protocol: {problem}.") from None

    def link(self, reference: str) -> str:
        return resolve(self.url, reference)


class Web:
    def __init__(
        self, config: CliConfig, directory: Path, environment: Mapping[str, str], say: Callable[[str], None]
    ) -> None:
        self._config = config
        self._environment = environment
        self._transfers = Transfers(directory, environment, say)
        self._authorizations: dict[str, asyncio.Future[str]] = {}
        self._discoveries: dict[str, asyncio.Future[tuple[str, dict[str, Any]]]] = {}

    async def close(self) -> None:
        await self._transfers.close()

    async def ask(self, host: str, url: str) -> Page:
        """A request to a service of `host`, with the user's token for that host."""
        token = shared(self._authorizations, host, lambda: bearer(host, self._config, self._environment))
        return await self.get(url, await token)

    async def ask_service(self, host: str, service: str, path: str) -> Page:
        base, services = await shared(self._discoveries, host, lambda: self._discover(host))
        if not isinstance(services.get(service), str):
            raise failure("Not a registry", f'The host {host} does not offer the service "{service}".')
        return await self.ask(host, f"{resolve(base, services[service]).rstrip('/')}/{path}")

    async def _discover(self, host: str) -> tuple[str, dict[str, Any]]:
        url = f"https://{host}/.well-known/terraform.json"
        if host in self._config.services:
            return url, self._config.services[host]
        page = await self.ask(host, url)
        return page.url, {} if page.missing else page.decode(dict[str, Any])

    async def get(self, url: str, authorization: str = "") -> Page:
        buffer = io.BytesIO()
        page = await self._follow(url, authorization, Sink(buffer, MAX_DOCUMENT_BYTES, "a document"))
        return Page(page.url, msgspec.structs.replace(page.response, body=buffer.getvalue()))

    async def download(self, url: str, path: Path, label: str, authorization: str = "") -> None:
        with path.open("wb") as file:
            (await self._follow(url, authorization, Sink(file, MAX_DOWNLOAD_BYTES, label))).content()

    async def _follow(self, start: str, authorization: str, sink: Sink) -> Page:
        url = first = _join(start, "")
        for _ in range(_MAX_REDIRECTS):
            if _origin(url) != _origin(first):
                authorization = ""
            headers = {"Authorization": authorization} if authorization and not url.user else {}
            response = await self._transfers.get(url, headers, sink)
            if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
                return Page(str(url), response)
            previous, url = url, _join(str(url), response.headers["Location"])
            if (previous.scheme, url.scheme) == ("https", "http"):
                raise failure("Insecure redirect", f"{response.request} redirects to plain HTTP, at {url.host}.")
        raise failure("Too many redirects", f"{first.host} redirected {_MAX_REDIRECTS} times.")


def resolve(base: str, reference: str) -> str:
    return str(_join(base, reference))


def _origin(url: URL) -> tuple[object, ...]:
    return url.scheme, url.host, url.port


def _join(base: str, reference: str) -> URL:
    try:
        url = _parse(base).join(_parse(reference)) if reference else _parse(base)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    except ValueError:
        pass
    raise failure("Invalid URL", f'"{without_secrets(reference or base)}" is not an HTTP or HTTPS address.')


def _parse(text: str) -> URL:
    """Escapes are kept as they are where possible, since a signed address must arrive byte for byte."""
    return URL(text, encoded=text.isascii() and text.isprintable() and " " not in text)
