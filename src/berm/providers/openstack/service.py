"""One OpenStack API in one region: its address, its microversions and its paging."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from berm.provider.batching import Memo
from berm.provider.errors import CallError
from berm.provider.fields import Data
from berm.provider.transport import url_of
from berm.provider.wire import UNREADABLE, leniently
from berm.providers.openstack.faults import refusal
from berm.providers.openstack.paging import Query, read_pages
from berm.values import dump_json

if TYPE_CHECKING:
    from berm.provider.http import Body, Response
    from berm.providers.openstack.session import Session

Version = tuple[int, int]


class _Api(Struct, frozen=True):
    root: str  # appended to an endpoint that has no version in it
    override_keys: tuple[str, ...] = ()
    version_header: str = ""


_APIS = {
    "compute": _Api("v2.1", version_header="compute"),
    "block-storage": _Api("v3/{project}", ("volumev3",), "volume"),
    "network": _Api("v2.0"),
    "image": _Api("v2"),
    "identity": _Api("v3"),
    "key-manager": _Api("v1"),
    "load-balancer": _Api("v2", ("octavia",)),
    "dns": _Api("v2"),
    "object-store": _Api("v1/AUTH_{project}"),
}
_MAPS = {"metadata", "os-extra_specs", "extra_specs"}  # a POST to one only sets keys
_VERSIONED = re.compile(r"https?://[^/]+(/.*?)??/(?P<version>v\d+(\.\d+)?)(?=/|$)")


class NoEndpointError(CallError):
    """The catalog lacks a service."""


class Service:
    def __init__(self, session: "Session", type: str, region: str) -> None:
        self._session = session
        self._type = type
        self._api = _APIS[type]
        self._region = region
        self._facts: Memo[str, Any] = Memo()
        self._refused_versions: set[Version] = set()
        self.collections: dict[Hashable, Any] = {}
        self.locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # by the ID of the object to change

    async def endpoint(self) -> tuple[str, str]:
        """The URL, and the region that it is in."""
        found: tuple[str, str] = await self._facts.get("endpoint", self._find_endpoint)
        return found

    async def _find_endpoint(self) -> tuple[str, str]:
        access, token = self._session.access, await self._session.token()
        url = next(filter(None, map(access.overrides.get, (*self._api.override_keys, self._type))), self._type)
        region = self._region
        if "://" not in url:  # a type of service, to look up

            def endpoints(region_name: str | None) -> list[Any]:
                """Regions may differ in what they call a service, so the catalog must know which one is meant."""
                try:
                    return token.catalog.get_endpoint_data_list(url, access.interface, region_name)
                except ValueError:  # the service goes by several types, and none has such an endpoint
                    return []

            if not (here := endpoints(region or None)):
                offered = endpoints(None)
                regions = ", ".join(sorted({f'"{each.region_name}"' for each in offered}))
                advice = f'It has one in {regions}: check "region".' if offered else 'Check "endpoint_type".'
                place = f' in region "{region}"' if region else ""
                raise NoEndpointError(f'The cloud has no {access.interface} endpoint for "{url}"{place}. {advice}')
            region = here[0].region_name or ""
            url = await self._current([str(each.catalog_url) for each in here if (each.region_name or "") == region])
        url = url.rstrip("/")
        if not _VERSIONED.match(url):
            url = f"{url}/{self._api.root.format(project=token.identity.project)}"
        return url, region

    async def _current(self, urls: list[str]) -> str:
        """Catalogs outlast upgrades, so one may name an old version of a service that has the current one too."""
        wanted = self._api.root.partition("/")[0]
        for url in urls:
            named = _VERSIONED.match(url)
            if not named or _parse(named["version"]) >= _parse(wanted):
                return url
        old = _VERSIONED.match(urls[0])
        assert old
        root = urls[0][: old.start("version")]
        versions: Any = (await self.about(root)).get("versions")
        with leniently():
            offered = versions["values"] if isinstance(versions, dict) else versions
            if any(f"{each['id']}.".startswith(f"{wanted}.") for each in offered):
                return root + wanted + urls[0][old.end() :]
        return urls[0]

    async def about(self, url: str) -> Data:
        """A document in which the service describes itself. Empty if it will not tell."""
        return (await self._session.send("GET", url, {"Accept": "application/json"}, None, False)).json()

    async def capabilities(self) -> Data:
        """What Swift publishes beside its versions."""

        async def ask() -> Data:
            root = _VERSIONED.match((await self.endpoint())[0])
            assert root
            with suppress(CallError):  # a gateway may let nothing but the accounts' own paths through
                return await self.about(f"{root[0].removesuffix(root['version'])}info")
            return {}

        found: Data = await self._facts.get("capabilities", ask)
        return found

    async def call(
        self,
        method: str,
        path: Sequence[str],
        body: Data | None = None,
        *,
        query: Query = (),
        version: Version | None = None,
        once: bool = False,
        headers: dict[str, str] | None = None,
        on_success: Callable[["Response"], None] = lambda _: None,
    ) -> Data:
        """A GET makes do without `version` on a cloud that is too old. A POST that makes something is sent `once`."""
        url = url_of((await self.endpoint())[0], path, query)
        headers = {"Accept": "application/json", **(headers or {})}
        if body is not None:
            headers["Content-Type"] = "application/json"
        if version and method != "GET":
            await self._require(version)
        pinned = version is not None and version not in self._refused_versions
        if version and pinned:
            headers["OpenStack-API-Version"] = f"{self._api.version_header} {_spell(version)}"
            if self._type == "compute":
                headers["X-OpenStack-Nova-API-Version"] = _spell(version)
        payload = None if body is None else dump_json(body)
        once = once or (method == "POST" and not _MAPS.intersection(path[-1:]))
        response = await self._session.send(method, url, headers, payload, once)
        if version and pinned and response.status == 406 and method == "GET":
            self._refused_versions.add(version)
            return await self.call(method, path, query=query)
        if response.status >= 300:
            raise refusal(response)
        document = response.json()
        is_page = "html" in response.headers.get("Content-Type", "") or response.body.startswith(b"<")
        if not document and (method == "GET" or (response.body and is_page)) and response.status in (200, 203):
            raise CallError(
                f"{response.request} answered with something other than JSON: {response.text}",
                uncertain=method != "GET",
            )
        on_success(response)
        return document

    async def send(
        self, method: str, path: Sequence[str], headers: dict[str, str], body: "Body", query: Query = (), root: str = ""
    ) -> "Response":
        """A request that is not in JSON, and is safe to repeat. `root` stands in for the endpoint."""
        url = url_of(root or (await self.endpoint())[0], path, query)
        response = await self._session.send(method, url, headers, body, False)
        if response.status >= 300:
            raise refusal(response)
        return response

    async def _require(self, version: Version) -> None:
        """A cloud without microversions would drop what it does not know, and say nothing."""
        if shortfall := await self.shortfall(version):
            raise CallError(shortfall)

    async def shortfall(self, version: Version) -> str | None:
        """A sentence, if the cloud is known to be too old for this version."""
        newest = await self._facts.get("version", self._newest_version)
        if newest is None or newest >= version:
            return None
        return (
            f"This needs version {_spell(version)} of the {self._type} API, "
            f"but the cloud offers only up to {_spell(newest)}."
        )

    async def _newest_version(self) -> Version | None:
        """None if the cloud will not tell."""
        root = _VERSIONED.match((await self.endpoint())[0])
        assert root
        document = await self.about(f"{root[0]}/")
        try:
            about = document.get("version") or document["versions"][0]
            return _parse(about.get("version") or about["id"])
        except UNREADABLE:
            return None

    def pages(
        self,
        path: Sequence[str],
        key: str,
        query: Query = (),
        version: Version | None = None,
        headers: dict[str, str] | None = None,
        by_offset: bool = False,
    ) -> AsyncIterator[list[Data]]:
        def ask(query: Query) -> Awaitable[Data]:
            return self.call("GET", path, query=query, version=version, headers=headers)

        return read_pages(ask, self._type, key, query, by_offset)


def _parse(text: str) -> Version:
    major, _, minor = text.lstrip("v").partition(".")
    return int(major), int(minor or 0)


def _spell(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
