"""Cinder."""

RESOURCES = {
    "blockstorage_qos_association_v3": "block_storage.qos:QosAssociation",
    "blockstorage_qos_v3": "block_storage.qos:Qos",
    "blockstorage_quotaset_v3": "block_storage.quotas:StorageQuotas",
    "blockstorage_volume_attach_v3": "block_storage.host_attachments:HostAttachment",
    "blockstorage_volume_type_access_v3": "block_storage.volume_types:VolumeTypeAccess",
    "blockstorage_volume_type_v3": "block_storage.volume_types:VolumeType",
    "blockstorage_volume_v3": "block_storage.volumes:Volume",
}
DATA_SOURCES = {
    "blockstorage_availability_zones_v3": "block_storage.searches:StorageZoneSearch",
    "blockstorage_quotaset_v3": "block_storage.quotas:StorageQuotaSearch",
    "blockstorage_snapshot_v3": "block_storage.searches:SnapshotSearch",
    "blockstorage_volume_v3": "block_storage.searches:VolumeSearch",
}
