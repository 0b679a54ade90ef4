"""Volumes and snapshots as Cinder's APIs v1 and v2 had them. They are the same objects in v3."""

from typing import ClassVar

from msgspec import structs

from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, OPTIONAL, Data, boolean, integer, string, string_map
from berm.provider.resource import DataSource, only_one
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.compute.volumes import Volume
from berm.providers.openstack.kinds import VOLUMES

_SEARCHABLE = {
    "region": string(DEFAULTED | LOCAL),
    "name": string(DEFAULTED),
    "status": string(DEFAULTED),
    "size": integer(COMPUTED),
}


class OldVolume(Volume):
    """Go providers replaced it for a new size or type. It has today's arguments too, and changes in place."""

    successor = "openstack_blockstorage_volume_v3"
    fields = {
        **{name: structs.replace(field, conflicts_with=()) for name, field in Volume.fields.items()},
        "enable_online_resize": boolean(OPTIONAL | LOCAL, default=True),
    }


class _CinderSearch(DataSource[Cloud]):
    kind: ClassVar[Kind]
    filters: ClassVar[tuple[str, ...]]

    def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        raise NotImplementedError

    async def read(self, op: Op) -> None:
        query = [(name, op[name]) for name in self.filters if op[name]]
        found = await op.api[self.kind].search(query)
        # Cinder drops the filters that its operator does not allow.
        found = [each for each in found if all(each.get(name) == wanted for name, wanted in query)]
        body = only_one(self.narrow(op, found), self.noun)
        op.absorb(body)
        op["id"] = body["id"]


class OldVolumeSearch(_CinderSearch):
    noun = "volume"
    kind = VOLUMES
    successor = "openstack_blockstorage_volume_v3"
    filters = ("name", "status")
    fields = {
        **_SEARCHABLE,
        "metadata": string_map(DEFAULTED),
        "bootable": string(DEFAULTED),
        "volume_type": string(DEFAULTED),
        "source_volume_id": string(COMPUTED, wire="source_volid"),
    }

    def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        metadata = {key: value for key, value in (op["metadata"] or {}).items() if value is not None}
        return [
            each
            for each in found
            if metadata.items() <= (each.get("metadata") or {}).items()
            and all(each.get(name) == op[name] for name in ("bootable", "volume_type") if op[name])
        ]


class OldSnapshotSearch(_CinderSearch):
    noun = "snapshot"
    kind = Kind("block-storage", "snapshots", "snapshot", detail=True)
    successor = "openstack_blockstorage_snapshot_v3"
    filters = ("name", "status", "volume_id")
    fields = {
        **_SEARCHABLE,
        "volume_id": string(DEFAULTED),
        "most_recent": boolean(OPTIONAL | LOCAL),
        "description": string(COMPUTED),
        "metadata": string_map(COMPUTED),
    }

    def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        return sorted(found, key=lambda each: each.get("created_at") or "")[-1:] if op["most_recent"] else found
