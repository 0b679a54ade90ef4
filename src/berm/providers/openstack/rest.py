"""A resource that is one object in a REST collection, and the fields that most of them share."""

import ipaddress
import re
from collections.abc import Callable
from typing import ClassVar

from berm.diagnostics import BermError, failure
from berm.provider import wire
from berm.provider.errors import existing, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    TRUSTED,
    UNREAD,
    WHOLE_BODY,
    Data,
    Fields,
    string,
    string_map,
    string_set,
)
from berm.provider.listings import in_sentence
from berm.provider.proofs import MARKER_KEY, Marker
from berm.provider.recovery import Recoverable
from berm.provider.resource import only_one
from berm.providers.openstack.blockers import USERS, delete_once_unused
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Collection, Kind

REGION = string(DEFAULTED | REPLACE | LOCAL)
VALUE_SPECS = string_map(OPTIONAL | REPLACE | UNREAD | TRUSTED, wire=WHOLE_BODY, encode=dict)
# `tags` are the ones that the configuration manages; others may add more.
TAGS: Fields = {
    "tags": string_set(OPTIONAL | LOCAL | TRUSTED, implied=lambda body: body.get("tags")),
    "all_tags": string_set(COMPUTED, wire="tags", follows=("tags",)),
}
TEN_MINUTES = {"create": 600, "delete": 600}

GONE = ("DELETED", "SOFT_DELETED")
_MOST_SUGGESTED = 8


def address_form(text: str) -> object:
    """One form for all spellings of an address or a network."""
    try:
        return str(ipaddress.ip_interface(text))
    except ValueError:
        return text


def looks_like_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f-]{36}", text))


def exact_image_name(name: str) -> str:
    """Glance takes what comes before a colon for an operator."""
    return f"eq:{name}" if ":" in name else name


def wanted_tags(op: Op, present: list[str]) -> list[str]:
    return sorted(set(present).difference(op.prior.get("tags") or ()).union(op["tags"] or ()))


def _drop_absent_tags(op: Op) -> None:
    if "all_tags" in op.fields and op["all_tags"] is not None:
        op["tags"] = [tag for tag in op["tags"] or () if tag in op["all_tags"]]


def scheduler_hints(op: Op) -> Data:
    """Those of all blocks together."""
    fields = op.fields["scheduler_hints"].fields
    return {key: hint for block in op["scheduler_hints"] for key, hint in wire.create_body(fields, block).items()}


async def id_of(
    cloud: Cloud, kind: Kind, noun: str, name: str, candidates: list[Data], path: tuple[str | int, ...]
) -> str:
    """The ID of the one candidate that has this name."""
    named = [each for each in candidates if each.get("name") == name]
    if named:
        return str(only_one(named, noun, "Give its ID instead of its name, or rename the others.", path)["id"])
    others = await cloud[kind].sample()
    if looks_like_id(name) and all(each.get("id") != name for each in others):
        others += filter(None, [await cloud[kind].get(name)])
    raise no_such(noun, name, others, path)


def no_such(noun: str, name: str, others: list[Data], path: tuple[str | int, ...]) -> BermError:
    """For a name that nothing has."""
    from difflib import get_close_matches

    names = sorted({str(each["name"]) for each in others if each.get("name")})
    if same_id := next((each for each in others if each.get("id") == name), None):
        instead = f'use "{noun}_id"' if path[-1] == f"{noun}_name" else f'its name is "{same_id.get("name")}"'
        hint = f" That is an ID; {instead}."
    elif nearest := get_close_matches(name, names, cutoff=0.7):
        hint = f" Did you mean {' or '.join(map(_quoted, nearest))}?"
    elif listed := get_close_matches(name, names, n=_MOST_SUGGESTED + 1, cutoff=0):
        hint = f" The cloud has {in_sentence([*map(_quoted, listed)], _MOST_SUGGESTED)}."
    else:
        hint = ""
    return failure(f"No such {noun}", f'There is no {noun} named "{name}".{hint}', path=path)


def _quoted(name: str) -> str:
    return f'"{name}"'


class RestResource(Recoverable[Cloud]):
    kind: ClassVar[Kind]

    def objects(self, op: Op) -> Collection:
        """For a type that lives under another object, those of this one's parent."""
        return op.api[self.kind]

    def key(self, op: Op) -> str:
        """The object's ID in the API."""
        return str(op["id"])

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        _drop_absent_tags(op)

    async def reconcile(self, op: Op) -> None:
        await super().reconcile(op)
        _drop_absent_tags(op)

    async def complete(self, op: Op, body: Data) -> None:
        await self.observe(op, body)

    async def look(self, op: Op) -> Data | None:
        body = await self.objects(op).fetch(self.key(op), op.values.get("name"))
        return body if body and body.get("status") not in GONE else None

    async def candidates(self, op: Op) -> list[Data]:
        return await self.objects(op).named(op.values.get("name") or "")

    async def erase_marker(self, op: Op, marker: Marker, body: Data) -> Data:
        objects, key = self.objects(op), marker.wire(op)
        if not marker.is_map(op):
            return await objects.update(self.key(op), {key: op[marker.field] or ""})
        await unless_missing(objects.write("DELETE", self.key(op), key, MARKER_KEY))
        return existing(await self.look(op), self.noun, op["id"])

    async def is_leaving(self, op: Op, body: Data) -> bool:
        stages = (body.get(key) for key in ("status", "OS-EXT-STS:task_state", "provisioning_status"))
        return any(str(stage).lower() in ("deleting", "soft-deleting", "pending_delete") for stage in stages)

    def is_broken(self, body: Data) -> bool:
        return str(body.get("status")).lower().startswith("error")

    async def read(self, op: Op) -> bool:
        body = await self.objects(op).get(self.key(op), op.values.get("name"))
        if body is None or body.get("status") in GONE:
            return False
        await self.observe(op, body)
        return True

    async def delete(self, op: Op) -> None:
        await delete_once_unused(op, lambda: self.objects(op).delete(self.key(op)), USERS.get(self.kind))

    async def wait(self, op: Op, pending: Callable[[Data], str | None]) -> Data:
        return await wait_for(op, self.kind, op["id"], pending, op.values.get("name"))


class PlainResource(RestResource):
    """One request makes it, and one changes it."""

    def create_body(self, op: Op) -> Data:
        return op.create_body()

    def update_body(self, op: Op) -> Data:
        return op.update_body()

    async def post(self, op: Op) -> Data:
        return await self.objects(op).create(self.create_body(op))

    async def put(self, op: Op, changes: Data) -> Data:
        return await self.objects(op).update(self.key(op), changes)

    async def updated(self, op: Op) -> Data:
        changes = self.update_body(op)
        return await self.put(op, changes) if changes else existing(await self.look(op), self.noun, op["id"])

    async def update(self, op: Op) -> None:
        await self.observe(op, await self.updated(op))


async def wait_for(op: Op, kind: Kind, id: str, pending: Callable[[Data], str | None], name: str | None = None) -> Data:
    """Polls an object that must go on existing."""

    async def look() -> Data:
        return existing(await op.api[kind].fetch(id, name), kind.key, id)

    return await op.deadline.until(look, pending)


async def current(op: Op, kind: Kind, id: str) -> Data:
    return await wait_for(op, kind, id, lambda _: None)
