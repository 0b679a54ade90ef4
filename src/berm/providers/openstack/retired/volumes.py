"""Volumes and snapshots as Cinder's APIs v1 and v2 had them. They are the same objects in v3."""

from msgspec import structs

from berm.provider.fields import LOCAL, OPTIONAL, boolean
from berm.providers.openstack.block_storage.searches import SnapshotSearch, VolumeSearch
from berm.providers.openstack.block_storage.volumes import Volume


class OldVolume(Volume):
    """Go providers replaced it for a new size or type. It has today's arguments too, and changes in place."""

    successor = "openstack_blockstorage_volume_v3"
    fields = {
        **{name: structs.replace(field, conflicts_with=()) for name, field in Volume.fields.items()},
        "enable_online_resize": boolean(OPTIONAL | LOCAL, default=True),
    }


class OldVolumeSearch(VolumeSearch):
    successor = "openstack_blockstorage_volume_v3"


class OldSnapshotSearch(SnapshotSearch):
    successor = "openstack_blockstorage_snapshot_v3"
