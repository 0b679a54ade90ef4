"""Barbican."""

RESOURCES = {
    "keymanager_container_v1": "key_manager.containers:SecretContainer",
    "keymanager_order_v1": "key_manager.orders:Order",
    "keymanager_secret_v1": "key_manager.secrets:Secret",
}
DATA_SOURCES = {
    "keymanager_container_v1": "key_manager.containers:SecretContainerSearch",
    "keymanager_secret_v1": "key_manager.secrets:SecretSearch",
}
