"""Containers."""

import asyncio
import re
from urllib.parse import quote, unquote

import msgspec

from berm.provider import checks
from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import (
    DEFAULTED,
    LOCAL,
    OMITTED,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SPARSE,
    TRUSTED,
    UNREAD,
    WHOLE_BODY,
    Data,
    Field,
    block_set,
    boolean,
    string,
)
from berm.provider.proofs import UniqueKey
from berm.provider.recovery import Recoverable
from berm.provider.rules import fixed, holds, loses, needs, provides
from berm.provider.waiting import Deadline, announcer
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.faults import is_conflict
from berm.providers.openstack.object_storage import limits, swift
from berm.providers.openstack.preflight.catalogs import Planned
from berm.providers.openstack.rest import REGION

_META = "x-container-meta-"
_VERSIONING = "x-versions-enabled"
_ARCHIVES = {"versions": "x-versions-location", "history": "x-history-location"}
_SYNC = {"container_sync_to": "x-container-sync-to", "container_sync_key": "x-container-sync-key"}
_PAGE = 1000
# A container's list can lag behind the deletion of its objects.
_EMPTYING_SECONDS = 10


def _acl_form(text: str) -> object:
    entries = (re.sub(r"^\.ref(er|errer)?\s*:", ".r:", entry.strip()) for entry in text.split(","))
    return frozenset(re.sub(r"^\.r\s*:\s*(-?)\s*(\*(?=\.))?", r".r:\1", entry) for entry in entries if entry)


def _acl(name: str) -> Field:
    return swift.header(name, OPTIONAL | OMITTED, canonical=_acl_form)


def _sync(name: str, concealed: str = "") -> Field:
    return swift.header(_SYNC[name], OPTIONAL | UNREAD, implied=lambda body: body.get(_SYNC[name]), concealed=concealed)


def _archive_header(blocks: list[Data]) -> Data:
    if not blocks or not blocks[0].get("location"):
        return {"x-remove-versions-location": True}
    return {_ARCHIVES[blocks[0]["type"].lower()]: quote(blocks[0]["location"], safe="")}


def _archive_blocks(body: Data) -> list[Data]:
    return [{"type": type, "location": unquote(body[name])} for type, name in _ARCHIVES.items() if body.get(name)]


def _loses_objects(item: Planned) -> None:
    if item.before.get("force_destroy"):
        loses('Every object in the container "{name}" is deleted')(item)


class Container(Recoverable[Cloud]):
    """A container for objects. One that has the same name already is taken over."""

    noun = "container"
    kind = swift.SWIFT
    proof = UniqueKey()
    id_form = "{name}"
    schema_version = 1
    review = (
        _loses_objects,
        fixed("name"),
        swift.one_at_a_time,
        holds("container name", "name"),
        provides("container", "name"),
        needs("container", "versioning_legacy.location"),
        limits.name_fits("container"),
        limits.metadata_fits,
    )
    fields = {
        "region": REGION,
        "name": string(REQUIRED | LOCAL, check=swift.check_container),
        "container_read": _acl("x-container-read"),
        "container_write": _acl("x-container-write"),
        "container_sync_to": _sync("container_sync_to"),
        "container_sync_key": _sync("container_sync_key", concealed="key"),
        "content_type": swift.header("content-type", OPTIONAL | UNREAD | TRUSTED),
        "metadata": swift.metadata_field(_META),
        "storage_policy": swift.header("x-storage-policy", DEFAULTED | REPLACE, canonical=str.lower),
        "storage_class": swift.header("x-object-storage-class", DEFAULTED | REPLACE | UNREAD),
        "versioning": boolean(
            OPTIONAL | SPARSE | OMITTED, wire=_VERSIONING, default=False, conflicts_with=("versioning_legacy",)
        ),
        "versioning_legacy": block_set(
            wire=WHOLE_BODY,
            encode=_archive_header,
            decode=_archive_blocks,
            max_items=1,
            conflicts_with=("versioning",),
            fields={
                "type": string(REQUIRED, check=checks.one_of(*_ARCHIVES, ignore_case=True), canonical=str.lower),
                "location": string(REQUIRED),
            },
        ),
        "force_destroy": boolean(OPTIONAL | LOCAL | TRUSTED, default=False),
    }

    def migrate(self, stored: Data) -> Data:
        old = stored.get("versioning")
        return stored | {"versioning": False, "versioning_legacy": old} if isinstance(old, list) else stored

    async def look(self, op: Op) -> Data | None:
        body = await swift.head(op, (op["id"] or op["name"],))
        return body and body | {"id": op["id"] or op["name"]}

    async def candidates(self, op: Op) -> list[Data]:
        return list(filter(None, [await self.look(op)]))

    async def post(self, op: Op) -> Data:
        headers = op.create_body() | swift.metadata_changes(None, op["metadata"], _META)
        await swift.send(op, "PUT", (op["name"],), headers)
        return {"id": op["name"]}

    async def complete(self, op: Op, body: Data) -> None:
        versioned = op["versioning"]
        await self.read(op)
        if versioned and not op["versioning"]:
            raise CallError('The cloud ignored "versioning": its object storage does not offer that.')

    async def read(self, op: Op) -> bool:
        body = await self.look(op)
        if body is None:
            return False
        op.absorb(body)
        op["name"] = op["id"]
        op["storage_class"] = body.get("x-storage-class") or op["storage_class"]
        swift.observe_metadata(op, body, _META)
        for name, key in _SYNC.items():
            op[name] = op[name] and body.get(key, "")
        return True

    async def update(self, op: Op) -> None:
        headers = op.update_body() | swift.metadata_changes(op.prior["metadata"], op["metadata"], _META)
        if op.changes("versioning") and op.changes("versioning_legacy"):
            # Swift refuses one kind of versioning while the other is on.
            off = "x-remove-versions-location" if op["versioning"] else _VERSIONING
            await swift.send(op, "POST", (op["id"],), {off: headers.pop(off)})
        if headers:
            await swift.send(op, "POST", (op["id"],), headers)
        await self.complete(op, {})

    async def delete(self, op: Op) -> None:
        async def attempt() -> None:
            if op["force_destroy"]:
                await unless_missing(_empty(op))
            await unless_missing(swift.send(op, "DELETE", (op["id"],)))

        if op["force_destroy"]:
            await op.deadline.retrying(attempt, is_conflict)
        else:
            advice = (
                'It still holds objects, or old versions of them. To delete those too, apply "force_destroy = true".'
            )
            await Deadline(_EMPTYING_SECONDS, advice).retrying(attempt, is_conflict)


async def _empty(op: Op) -> None:
    """One pass. Deleting an object can bring back an older version, which the next pass finds."""
    marker, count = "", 0
    page = min(_PAGE, await limits.limit(op.api, "container_listing_limit") or _PAGE)
    while True:
        query = [("format", "json"), ("versions", True), ("limit", page), ("marker", marker)]
        response = await swift.send(op, "GET", (op["id"],), query=query)
        try:
            entries = msgspec.json.decode(response.body or b"[]", type=list[_Entry])
        except ValueError:
            raise CallError(f"{response.request} answered with something other than a list: {response.text}") from None
        if not entries:
            return
        await asyncio.gather(*(unless_missing(_remove(op, entry)) for entry in entries))
        marker, count = entries[-1].name, count + len(entries)
        if len(entries) == page:
            announcer.get()(f"{count} objects are deleted so far.")


class _Entry(msgspec.Struct):
    name: str
    version_id: str = ""


async def _remove(op: Op, entry: _Entry) -> None:
    query = [("version-id", entry.version_id)] if entry.version_id else []
    await swift.send(op, "DELETE", (op["id"], *entry.name.split("/")), query=query)
