"""Swift."""

RESOURCES = {
    "objectstorage_account_v1": "object_storage.accounts:Account",
    "objectstorage_container_v1": "object_storage.containers:Container",
    "objectstorage_object_v1": "object_storage.objects:StoredObject",
    "objectstorage_tempurl_v1": "object_storage.temporary_urls:TemporaryUrl",
}
DATA_SOURCES: dict[str, str] = {}
