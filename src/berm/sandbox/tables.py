"""Every kind of stored document and its indexes. Changing an index or a stored field changes the data format."""

from collections.abc import Callable, Iterable

from .store import Json, Table

EVERYONE = "*"


def audience(document: Json) -> list[str]:
    """The projects that can see an object."""
    public = (
        document.get("shared")
        or document.get("_shared")
        or document.get("router:external")
        or document.get("visibility") in ("public", "community")
    )
    return [EVERYONE] if public else [document["project_id"], *document.get("_also_seen_by", ())]


def _folded_name(document: Json) -> list[str]:
    """The real services compare names in MySQL, which ignores case."""
    return [(document.get("name") or "").lower()]


def _subnet_ids(port: Json) -> list[str]:
    return [ip["subnet_id"] for ip in port["fixed_ips"]]


def _neutron(name: str, *fields: str, **derived: Callable[[Json], Iterable[str]]) -> Table:
    derived |= {"audience": audience, "name": _folded_name}
    return Table(name, ("id", "project_id", *fields), derived, usage=lambda _: {name: 1}, by_id=True)


def _volume_usage(count: str) -> Callable[[Json], dict[str, int]]:
    return lambda document: {
        name + suffix: amount
        for name, amount in ((count, 1), ("gigabytes", document["size"]))
        for suffix in ("", f"_{document['volume_type']}")
    }


SETTINGS = Table("settings")
QUOTAS = Table("quota")

PROJECTS = Table("project", derived={"name": _folded_name})
USERS = Table("user", derived={"name": _folded_name})
APPLICATION_CREDENTIALS = Table("application_credential", ("user_id", "project_id"))
REVOKED_TOKENS = Table("revoked_token")

IMAGES = Table("image", derived={"audience": audience})

NETWORKS = _neutron("network", "_segment_keys", "qos_policy_id")
SUBNETS = _neutron("subnet", "network_id", "subnetpool_id")
SUBNET_POOLS = _neutron("subnetpool")
PORTS = _neutron(
    "port",
    "device_id",
    "mac_address",
    "network_id",
    "security_groups",
    "qos_policy_id",
    subnet_id=_subnet_ids,
    routed_subnet_id=lambda port: _subnet_ids(port) if port["device_owner"] == "network:router_interface" else [],
    address=lambda port: [f"{port['network_id']}/{ip['ip_address']}" for ip in port["fixed_ips"]],
)
ROUTERS = _neutron("router", "_gateway_qos_policy_id")
FLOATING_IPS = _neutron("floatingip", "floating_ip_address", "port_id", "router_id", "_subnet_id", "qos_policy_id")
SECURITY_GROUPS = _neutron(
    "security_group", default_of=lambda group: [group["project_id"]] if group["name"] == "default" else []
)
RULES = _neutron("security_group_rule", "security_group_id", "remote_group_id", "remote_address_group_id", "_signature")
ADDRESS_GROUPS = _neutron("address_group")
QOS_POLICIES = _neutron("policy")
ADDRESS_CURSORS = Table("address_cursor")
RELEASED_ADDRESSES = Table("released_address", ("subnet_id",))

FLAVORS = Table("flavor", by_id=True)
KEYPAIRS = Table("keypair", ("user_id",), usage=lambda _: {"key_pairs": 1}, owner="user_id", by_id=True)
SERVER_GROUPS = Table("server_group", ("project_id",), usage=lambda _: {"server_groups": 1})
SERVERS = Table(
    "server",
    ("project_id", "group_id"),
    usage=lambda server: {"instances": 1, "cores": server["flavor"]["vcpus"], "ram": server["flavor"]["ram"]},
)
HISTORIES = Table("server_history")
ATTACHMENTS = Table("attachment", ("server_id", "volume_id"))

VOLUME_TYPES = Table("volume_type", derived={"name": _folded_name})
VOLUMES = Table("volume", ("project_id", "volume_type_id"), {"name": _folded_name}, _volume_usage("volumes"))
SNAPSHOTS = Table("snapshot", ("project_id", "volume_id"), {"name": _folded_name}, _volume_usage("snapshots"))
