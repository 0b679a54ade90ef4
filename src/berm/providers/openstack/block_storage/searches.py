"""Finding volumes, snapshots and zones."""

from typing import ClassVar

from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, OPTIONAL, Data, boolean, integer, string, string_map
from berm.provider.resource import DataSource, only_one
from berm.providers.openstack.block_storage.volumes import Volume
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.kinds import VOLUMES
from berm.providers.openstack.search import most_recent
from berm.providers.openstack.zone_search import ZoneSearch, zones_of

_SEARCHABLE = {
    "region": string(DEFAULTED | LOCAL),
    "name": string(DEFAULTED),
    "status": string(DEFAULTED),
    "size": integer(COMPUTED),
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


class VolumeSearch(_CinderSearch):
    """Finds one volume."""

    noun = "volume"
    kind = VOLUMES
    filters = ("name", "status")
    fields = {
        **_SEARCHABLE,
        "metadata": string_map(DEFAULTED),
        "bootable": string(DEFAULTED),
        "volume_type": string(DEFAULTED),
        "host": string(DEFAULTED, wire="os-vol-host-attr:host"),
        "source_volume_id": string(COMPUTED, wire="source_volid"),
        "attachment": Volume.fields["attachment"],
        "multiattach": boolean(COMPUTED, retired='The "volume_type" decides it.'),
    }

    def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        metadata = {key: value for key, value in (op["metadata"] or {}).items() if value is not None}
        exact = {self.fields[name].wire or name: op[name] for name in ("bootable", "volume_type", "host") if op[name]}
        return [
            each
            for each in found
            if metadata.items() <= (each.get("metadata") or {}).items()
            and all(each.get(key, wanted) == wanted for key, wanted in exact.items())
        ]


class SnapshotSearch(_CinderSearch):
    """Finds one snapshot of a volume."""

    noun = "snapshot"
    kind = Kind("block-storage", "snapshots", "snapshot", detail=True)
    filters = ("name", "status", "volume_id")
    fields = {
        **_SEARCHABLE,
        "volume_id": string(DEFAULTED),
        "most_recent": boolean(OPTIONAL | LOCAL),
        "description": string(COMPUTED),
        "metadata": string_map(COMPUTED),
    }

    def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        return most_recent(found) if op["most_recent"] else found


class StorageZoneSearch(ZoneSearch):
    """The names of Cinder's availability zones."""

    kind = zones_of("block-storage")
