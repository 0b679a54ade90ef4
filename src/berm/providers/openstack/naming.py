"""Gives the names behind the IDs in an error message."""

import asyncio
import re
from contextlib import suppress

from berm.diagnostics import BermError
from berm.provider.errors import Refusal
from berm.providers.openstack import kinds
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind

_MOST = 8
_SECONDS = 5
_ID = r"(?<!req-)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
# By the word that comes before an ID in a URL, in the cloud's message or in an argument's name.
_KINDS = {
    "network": kinds.NETWORKS,
    "subnet": kinds.SUBNETS,
    "router": kinds.ROUTERS,
    "port": kinds.PORTS,
    "group": kinds.SECURITY_GROUPS,
    "floatingip": kinds.FLOATING_IPS,
    "server": kinds.SERVERS,
    "instance": kinds.SERVERS,
    "volume": kinds.VOLUMES,
    "image": kinds.IMAGES,
}
_MENTION = re.compile(rf"({'|'.join(_KINDS)})s?(?:[ _]?ids?)?\W{{1,4}}({_ID})", re.I)


async def with_names(op: Op, refusal: Refusal) -> str:
    """The detail, with a name after the first mention of each ID in the cloud's own words, as far as it tells."""
    arguments = " ".join(f"{name} {value}" for name, value in op.values.items() if name.endswith("_id"))
    known = _MENTION.findall(f"{refusal.detail} {arguments}")
    mentioned = {id: _KINDS[word.lower()] for word, id in known if id in refusal.message}
    names: dict[str, str] = {}

    async def look_up(id: str, kind: Kind) -> None:
        with suppress(BermError):
            body = await op.api[kind].get(id) or {}
            if (name := body.get("name") or body.get("floating_ip_address")) and str(name) not in refusal.message:
                names[id] = f' ("{name}")'

    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            await asyncio.gather(*(look_up(id, kind) for id, kind in list(mentioned.items())[:_MOST]))
    message = re.sub(rf"({_ID})['\"]?", lambda found: found[0] + names.pop(found[1], ""), refusal.message)
    return refusal.detail.replace(f": {refusal.message}", f": {message}", 1)
