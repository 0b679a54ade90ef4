"""Turns the IDs among a block's arguments into links, and makes data sources for what is not adopted."""

from functools import partial
from typing import Any

from berm.provider.batching import Memo
from berm.provider.discovery import Block, Link
from berm.provider.errors import Refusal
from berm.provider.fields import Data
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.discovery.project import Project, Ref
from berm.providers.openstack.kinds import IMAGES, NETWORKS, ROUTERS, SECURITY_GROUPS, SUBNETS

# What the data source of each kind is called, and the arguments that hold such an ID.
_SEARCHED = {
    NETWORKS: ("network", ("network_id", "external_network_id", "network.uuid")),
    SUBNETS: ("subnet", ("subnet_id", "vip_subnet_id")),
    ROUTERS: ("router", ("router_id",)),
    SECURITY_GROUPS: ("secgroup", ("security_group_id", "remote_group_id", "security_group_ids")),
}
_KINDS = {argument: kind for kind, (_, arguments) in _SEARCHED.items() for argument in arguments}
_HOLDS_IDS = ("_id", "_ids", ".uuid", "network.port", "scheduler_hints.group")
_IMAGE_IDS = ("image_id", "block_device.uuid")


class Linker:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._searches: Memo[str, Block | None] = Memo()

    async def link(self, block: Block) -> None:
        block.arguments = await self._linked(block.arguments, "")

    async def _linked(self, value: Any, path: str) -> Any:
        if isinstance(value, dict):
            return {
                name: item if isinstance(item, dict) else await self._linked(item, f"{path}.{name}".lstrip("."))
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [await self._linked(item, path) for item in value]
        if isinstance(value, Ref):
            return self._to_resource(value) or value.value
        if isinstance(value, str) and path.endswith(_HOLDS_IDS):
            return self._to_resource(Ref(value, value)) or await self._to_other(value, path)
        return value

    def _to_resource(self, ref: Ref) -> Link | None:
        found = self._project.by_id.get(ref.id)
        if found is None or not (found.block or found.managed_as):
            return None
        return Link(ref.value, ref.attribute, found.managed_as, found.block, found.label)

    async def _to_other(self, id: str, path: str) -> Any:
        project = self._project
        stand_in = project.stand_ins.get(id)
        if isinstance(stand_in, Ref):
            return self._to_resource(stand_in) or id
        if stand_in:
            return Link(id, block=await self._searches.get(id, partial(self._data, "port", *stand_in)))
        if kind := _KINDS.get(path) or _KINDS.get(path.rpartition(".")[2]):
            return Link(id, block=await self._searches.get(id, partial(self._search, kind, id)))
        if id in project.by_id:
            return Link(id, remark=project.by_id[id].label)
        # No data source: once a newer image took the name, that would replace the disk.
        image = await self._shown(IMAGES, id) if path in _IMAGE_IDS else None
        return Link(id, remark=(image or {}).get("name") or "")

    async def _shown(self, kind: Kind, id: str) -> Data | None:
        try:
            return await self._project.cloud[kind].get(id)
        except Refusal:
            return None

    async def _search(self, kind: Kind, id: str) -> Block | None:
        """By name if that finds just this one."""
        if (body := await self._shown(kind, id)) is None:
            return None
        noun, name = _SEARCHED[kind][0], body.get("name") or ""
        plain = name and name.isascii() and name.isprintable()
        alike = await self._project.cloud[kind].having("name", name) if plain else []
        return await self._data(noun, name, {"name": name} if len(alike) == 1 else {}, id)

    async def _data(self, noun: str, label: str, arguments: Data, id: str = "") -> Block:
        arguments = await self._linked(arguments, "") or {f"{noun}_id": id}
        return Block("data", f"openstack_networking_{noun}_v2", label, "network", arguments)
