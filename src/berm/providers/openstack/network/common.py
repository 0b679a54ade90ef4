"""Fields and steps that several of Neutron's extensions share."""

import ipaddress
from collections.abc import Callable
from contextlib import suppress

from berm.provider.errors import CallError
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    REPLACE,
    Data,
    Fields,
    integer,
    string,
)
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.network.base import SEARCHABLE
from berm.providers.openstack.rest import (
    REGION,
    current,
)

IN_PROJECT: Fields = {"region": REGION, "project_id": string(DEFAULTED | REPLACE)}
HISTORY: Fields = {"created_at": string(COMPUTED), "updated_at": string(COMPUTED), "revision_number": integer(COMPUTED)}
SEARCHED_TAGS: Fields = {name: SEARCHABLE[name] for name in ("tags", "all_tags")}


def check_address(text: str) -> str | None:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return 'must be an IP address, such as "192.168.0.1".'
    return None


def check_prefix(text: str) -> str | None:
    with suppress(ValueError):
        if "/" in text and ipaddress.ip_interface(text):
            return None
    return 'must be in CIDR notation, such as "192.168.0.0/24".'


def check_prefixes(texts: list[str | None]) -> str | None:
    return next(filter(None, (check_prefix(text or "") for text in texts)), None)


async def edit(op: Op, kind: Kind, id: str, change: Callable[[Data], Data]) -> Data:
    """Changes a list that others change too. `change` gives the attributes to send, if any, for the object as it is.

    The lock orders this run's edits. Neutron refuses an edit if anyone else's came after the read, and it starts over.
    A subnet's routes have only the lock, since a change to them leaves the subnet's revision number as it is.
    """
    objects = op.api[kind]

    async def attempt() -> Data:
        body = await objects.fetch(id)
        if body is None and op.action == "delete":
            return {}
        body = body or await current(op, kind, id)
        try:
            changes = change(body)
        except KeyError as absent:
            raise CallError(f"The cloud shows no {absent} for the {kind.key} {id}: it lacks that extension.") from None
        if not changes:
            return body
        revision = body.get("revision_number")
        headers = {"If-Match": f"revision_number={int(revision)}"} if isinstance(revision, (int, float)) else {}
        return await objects.update(id, changes, headers=headers)

    async with objects.service.locks[id]:
        return await op.deadline.retrying(attempt, lambda refusal: refusal.status == 412)
