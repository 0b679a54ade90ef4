"""Where each kind of object lives in OpenStack's APIs."""

from berm.providers.openstack.collection import Kind

NETWORKS = Kind("network", "networks", "network")
SUBNETS = Kind("network", "subnets", "subnet")
ROUTERS = Kind("network", "routers", "router")
PORTS = Kind("network", "ports", "port")
SECURITY_GROUPS = Kind("network", "security-groups", "security_group")
SECURITY_GROUP_RULES = Kind("network", "security-group-rules", "security_group_rule")
FLOATING_IPS = Kind("network", "floatingips", "floatingip")

# 2.26 shows tags. From 2.47 a server no longer shows its flavor's ID.
SERVERS = Kind(
    "compute",
    "servers",
    "server",
    detail=True,
    version=(2, 26),
    name_is_regex=True,
    history=("os-instance-actions", (2, 21)),
)
FLAVORS = Kind("compute", "flavors", "flavor", detail=True, version=(2, 61), cloud_wide=True)
KEY_PAIRS = Kind("compute", "os-keypairs", "keypair", per_user=True)
SERVER_GROUPS = Kind("compute", "os-server-groups", "server_group", by_offset=True, version=(2, 64))
VOLUMES = Kind("block-storage", "volumes", "volume", detail=True)
IMAGES = Kind("image", "images", "", list_key="images")
VOLUME_TYPES = Kind("block-storage", "types", "volume_type", cloud_wide=True)
