"""All objects of one kind. Reads that happen together become one list call."""

import asyncio
import os.path
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing, suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from msgspec import Struct, structs

from berm.provider.batching import Batcher, Memo
from berm.provider.errors import CallError, Refusal, unless_missing
from berm.provider.fields import Data
from berm.providers.openstack.paging import CutShortError, Query
from berm.providers.openstack.service import Service, Version

_VALUES_PER_URL = 100
_LONGEST_QUERY = 6000  # Apache and nginx refuse a request line of more than 8 KB
_SENDS_OF_AN_ACTION = 3
# Without a filter on IDs, a list is read only so far. Beyond that, asking for each object is cheaper for the cloud.
_SCANNED_PER_WANTED = 4
_SCANNED_AT_LEAST = 50
_SAMPLED = 500


class Kind(Struct, frozen=True):
    service: str
    path: str
    key: str  # what wraps one object in a body, if anything does
    list_key: str = ""  # what wraps a list, if it is not `key` with an "s"
    detail: bool = False  # whether the full list is under /detail
    by_offset: bool = False  # whether the list comes in pages that have no links
    version: Version | None = None  # for reads
    name_is_regex: bool = False  # whether the list's name filter is a regular expression
    per_user: bool = False  # whether it belongs to a user, not to a project
    cloud_wide: bool = False  # whether it is the same from every project, to those who may manage it
    history: tuple[str, Version] | None = None  # a path under each object that outlasts it
    parent: tuple[str, ...] = ()  # what comes before `path` in a URL
    update_method: str = "PUT"
    headers: tuple[tuple[str, str], ...] = ()  # for every request

    def wrapped(self, attributes: Data) -> Data:
        return {self.key: attributes} if self.key else attributes

    def under(self, *parent: str) -> "Kind":
        """The objects of this kind that belong to one other object."""
        return structs.replace(self, parent=parent)


def _queries(attribute: str, values: list[str]) -> Iterator[Query]:
    """Filters that together ask for all the values, and each fit in a URL."""
    query: list[tuple[str, str]] = []
    length = 0
    for value in values:
        added = len(f"&{attribute}={quote(str(value), safe='')}")
        if query and (len(query) == _VALUES_PER_URL or length + added > _LONGEST_QUERY):
            yield query
            query, length = [], 0
        query.append((attribute, value))
        length += added
    if query:
        yield query


class Collection:
    def __init__(self, service: Service, kind: Kind) -> None:
        self.service = service
        self._kind = kind
        self._path = (*kind.parent, kind.path)
        self._headers = dict(kind.headers)
        self._names: dict[str, str] = {}
        self._by_id = Batcher(self._filter_ids if kind.service == "network" else self._scan)
        self._by_attribute: dict[str, Batcher[str, list[Data]]] = {}
        self.deleted: set[str] = set()  # the IDs whose delete the service has accepted in this run
        self.forget()

    def forget(self) -> None:
        self._objects: Memo[str, Data | None] = Memo()
        self._lists: Memo[tuple[Any, ...], list[Data]] = Memo()

    async def fetch(self, id: str, name: str | None = None) -> Data | None:
        """The object as it is now, or None if it is gone. Its likely `name` helps to narrow a list."""
        if name:
            self._names[id] = name
        # Absence from a list proves nothing.
        return await self._by_id.get(id) or await unless_missing(self._show(id))

    async def get(self, id: str, name: str | None = None) -> Data | None:
        """Like `fetch`, but remembered until this kind is written."""
        return await self._objects.get(id, partial(self.fetch, id, name))

    async def search(self, query: Query = ()) -> list[Data]:
        """The objects that match now."""
        objects = self._objects
        found = [item async for page in self._pages(query) for item in page]
        for item in found:
            objects.put(item.get("id", ""), item)
        return found

    async def listed(self, *query: tuple[str, Any]) -> list[Data]:
        """Like `search`, but remembered until this kind is written, unless it finds nothing."""
        return await self._lists.get(query, partial(self.search, query), keep=bool)

    async def named(self, name: str) -> list[Data]:
        """The objects with this name now."""
        # Databases differ in how their regular expressions escape, so only the plain start is asked for.
        pattern = re.sub(r"[^\w-].*", "", name, flags=re.ASCII | re.DOTALL)
        pattern = pattern and f"^{pattern}" if self._kind.name_is_regex else name
        found = await self.search([("name", pattern)] if pattern else ())
        return [item for item in found if (item.get("name") or "").strip() == name.strip()]

    async def sample(self, *query: tuple[str, Any]) -> list[Data]:
        """Enough of the objects that match now to show to a user, however many there are."""
        found: list[Data] = []
        with suppress(CutShortError):
            async with aclosing(self._pages([*query, ("limit", _SAMPLED)])) as pages:
                async for page in pages:
                    found += page
                    if len(found) >= _SAMPLED:
                        break
        return found

    async def having(self, attribute: str, value: str) -> list[Data]:
        """The objects with this value now. Only for an API whose filters can be repeated."""
        if attribute not in self._by_attribute:
            self._by_attribute[attribute] = Batcher(partial(self._filter, attribute))
        return await self._by_attribute[attribute].get(value) or []

    async def write(self, method: str, *path: str, body: Data | None = None, **options: Any) -> Data:
        headers = self._headers | options.pop("headers", {})
        try:
            return await self.service.call(method, (*self._path, *path), body, headers=headers, **options)
        finally:
            self.forget()

    async def create(
        self, attributes: Data, beside: Data | None = None, version: Version | None = None, **options: Any
    ) -> Data:
        body = self._kind.wrapped(attributes) | (beside or {})
        return self._unwrap(await self.write("POST", body=body, version=version, **options))

    async def create_many(self, each: list[Data]) -> list[Data]:
        """In one request, as only Neutron allows. The objects come in the same order."""
        key = self._kind.key
        made = (await self.write("POST", body={f"{key}s": each})).get(f"{key}s")
        if not isinstance(made, list) or len(made) != len(each):
            raise CallError(f"The {self._kind.service} API did not list all that it should have made.", uncertain=True)
        return [self._unwrap({key: body}) for body in made]

    async def update(self, id: str, attributes: Data, **options: Any) -> Data:
        body = self._kind.wrapped(attributes)
        return self._unwrap(await self.write(self._kind.update_method, id, body=body, **options))

    async def act(self, id: str, action: str, arguments: Data | None = None, version: Version | None = None) -> None:
        """Not for an action that makes an object. The caller checks the outcome, since a reply may be lost."""
        lost = False
        for remaining in reversed(range(_SENDS_OF_AN_ACTION)):
            try:
                await self.write("POST", id, "action", body={action: arguments}, version=version)
            except CallError as problem:
                if problem.uncertain and remaining:
                    lost = True
                    continue
                # An action that has been carried out is refused the second time.
                if not (lost and isinstance(problem, Refusal) and problem.status in (400, 404, 409)):
                    raise
            return

    async def delete(self, id: str) -> None:
        try:
            if await unless_missing(self.write("DELETE", id)) is not None:
                self.deleted.add(id)
        except Refusal as refusal:
            # Cinder refuses a second delete, such as the one that follows a lost reply.
            if refusal.status != 400 or ((body := await self.fetch(id)) and body.get("status") != "deleting"):
                raise

    async def _show(self, id: str) -> Data:
        path = (*self._path, id)
        return self._unwrap(await self.service.call("GET", path, version=self._kind.version, headers=self._headers))

    def _unwrap(self, document: Data) -> Data:
        body = document.get(self._kind.key) if self._kind.key else document
        if not isinstance(body, dict) or not (body.get("id") or body.get("name")):
            raise CallError(
                f"The {self._kind.service} API answered without the object that it should hold.", uncertain=True
            )
        return body

    def _pages(self, query: Query) -> Any:
        kind = self._kind
        path = (*self._path, "detail") if kind.detail else self._path
        key = kind.list_key or f"{kind.key}s"
        return self.service.pages(path, key, query, kind.version, self._headers, kind.by_offset)

    async def _filter(self, attribute: str, values: list[str]) -> dict[str, list[Data]]:
        async def some(query: Query) -> list[Data]:
            try:
                return [item async for page in self._pages(query) for item in page]
            except Refusal as refusal:
                if refusal.status != 414 or len(query) == 1:  # a gateway may allow less than is usual
                    raise
            half = len(query) // 2
            return await some(query[:half]) + await some(query[half:])

        parts = await asyncio.gather(*map(some, _queries(attribute, values)))
        grouped = defaultdict(list)
        for item in {item.get("id"): item for part in parts for item in part}.values():
            grouped[str(item.get(attribute))].append(item)
        return grouped

    async def _filter_ids(self, ids: list[str]) -> dict[str, Data]:
        try:
            return {id: items[0] for id, items in (await self._filter("id", ids)).items()} if len(ids) > 1 else {}
        except Refusal:
            return {}  # one odd object can break a list; each is then asked for alone

    async def _scan(self, ids: list[str]) -> dict[str, Data]:
        found: dict[str, Data] = {}
        if len(ids) == 1:
            return found
        budget = max(_SCANNED_AT_LEAST, _SCANNED_PER_WANTED * len(ids))
        query: list[tuple[str, Any]] = [("limit", min(budget, 1000))]
        names = [self._names.get(id, "") for id in ids]
        prefix = re.match(r"[\w-]+", os.path.commonprefix(names), re.ASCII)  # noqa: RUF071
        if prefix and self._kind.name_is_regex:
            query.append(("name", f"^{prefix[0]}"))
        try:
            async with aclosing(self._pages(query)) as pages:
                async for page in pages:
                    found.update({item.get("id", ""): item for item in page})
                    if len(found) >= budget or all(id in found for id in ids):
                        break
        except Refusal:
            pass  # as in `_filter_ids`
        return found
