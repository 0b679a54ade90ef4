"""Subnet pools, and carving a subnet's range out of one."""

from collections.abc import Iterable
from ipaddress import collapse_addresses, ip_network
from typing import Any

from ..api import Context
from ..errors import ApiError
from ..store import Json
from ..tables import SUBNET_POOLS, SUBNETS
from . import fields as f
from .fields import Field, Network, computed
from .kind import Kind

LENGTHS = ("min_prefixlen", "default_prefixlen", "max_prefixlen")
FIELDS = {
    "name": Field(f.text, f.REQUIRED),
    "prefixes": Field(f.list_of(f.cidr), f.REQUIRED),
    "ip_version": computed(),
    "default_quota": Field(f.optional(f.natural), None),
    "shared": Field(f.boolean, False, update=False, admin=True),
    "is_default": Field(f.boolean, False, admin=True),
    "address_scope_id": computed(None),
    **dict.fromkeys(LENGTHS, Field(f.natural)),
}


def _merged(prefixes: Iterable[str]) -> list[Any]:
    networks: list[Any] = [ip_network(prefix) for prefix in prefixes]
    if len({network.version for network in networks}) > 1:
        raise ApiError(400, "Cannot mix IPv4 and IPv6 prefixes in a subnet pool.", "PrefixVersionMismatch")
    return list(collapse_addresses(networks))


class SubnetPools(Kind):
    table = SUBNET_POOLS
    not_filters = ("prefixes",)

    def complete(self, context: Context, document: Json, given: Json) -> None:
        if not (prefixes := _merged(document["prefixes"])):
            raise ApiError(400, "Unspecified minimum subnet pool prefix.", "EmptySubnetPoolPrefixList")
        document |= {"prefixes": list(map(str, prefixes)), "ip_version": prefixes[0].version}
        document.setdefault("min_prefixlen", 8 if prefixes[0].version == 4 else 64)
        document.setdefault("max_prefixlen", prefixes[0].max_prefixlen)
        document.setdefault("default_prefixlen", document["min_prefixlen"])
        lengths = [document[name] for name in LENGTHS] + [prefixes[0].max_prefixlen]
        if lengths != sorted(lengths):
            message = "Illegal prefix bounds: " + ", ".join(f"{name}={document[name]}" for name in LENGTHS)
            raise ApiError(400, f"{message}.", "IllegalSubnetPoolPrefixBounds")

    def change(self, context: Context, document: Json, changes: Json) -> None:
        prefixes = (document | changes)["prefixes"]
        if _merged(prefixes + document["prefixes"]) != _merged(prefixes):
            message = "Illegal update to prefixes: Existing prefixes must be a subset of the new prefixes."
            raise ApiError(400, message, "IllegalSubnetPoolPrefixUpdate")
        document.update(changes)
        self.complete(context, document, changes)

    def release(self, context: Context, document: Json) -> None:
        if context.store.first(SUBNETS, "subnetpool_id", document["id"]):
            message = "Unable to delete subnet pool: Subnet pool has existing allocations."
            raise ApiError(400, message, "SubnetPoolDeleteError")

    def derived(self, context: Context, document: Json) -> Json:
        return {name: str(document[name]) for name in LENGTHS}


def carve(context: Context, pool: Json, subnet: Json, length: int | None) -> Network:
    """The range for a new subnet: the one it asks for, or the first free one."""
    version = pool["ip_version"]
    if subnet["ip_version"] != version:
        raise f.invalid_input(f"Cannot allocate IPv{subnet['ip_version']} subnet from IPv{version} subnet pool")
    asked = ip_network(subnet["cidr"]) if subnet["cidr"] else None
    size: int = asked.prefixlen if asked else length or pool["default_prefixlen"]
    if not pool["min_prefixlen"] <= size <= pool["max_prefixlen"]:
        bound = "min" if size < pool["min_prefixlen"] else "max"
        raise ApiError(
            400,
            f"Unable to allocate subnet with prefix length {size}, {bound}imum allowed prefix is "
            f"{pool[f'{bound}_prefixlen']}.",
            f"{bound.title()}PrefixSubnetAllocationError",
        )

    siblings = context.store.find(SUBNETS, "subnetpool_id", pool["id"])
    unit = 32 if version == 4 else 64  # quotas count addresses, or /64s
    own = [ip_network(other["cidr"]).prefixlen for other in siblings if other["project_id"] == subnet["project_id"]]
    if pool["default_quota"] and sum(2 ** (unit - length) for length in [*own, size]) > pool["default_quota"]:
        raise ApiError(409, "Per-tenant subnet pool prefix quota exceeded.", "SubnetPoolQuotaExceeded")

    taken = _merged(other["cidr"] for other in siblings)
    for prefix in _merged(pool["prefixes"]):
        if found := _fit(prefix, taken, size, asked):
            return found
    if asked:
        reason = "Cannot allocate requested subnet from the available set of prefixes"
    else:
        reason = f"Insufficient prefix space to allocate subnet size /{size}"
    raise ApiError(500, f"Failed to allocate subnet: {reason}.", "SubnetAllocationError")


def _fit(prefix: Any, taken: list[Any], size: int, asked: Any) -> Network | None:
    """Halve the prefix until a part of the right size is free."""
    if prefix.prefixlen > size or (asked and not asked.subnet_of(prefix)):
        return None
    inside = [network for network in taken if network.overlaps(prefix)]
    if not inside:
        found: Network = asked or next(prefix.subnets(new_prefix=size))
        return found
    if prefix.prefixlen == size or prefix.subnet_of(inside[0]):
        return None
    return next(filter(None, (_fit(half, inside, size, asked) for half in prefix.subnets())), None)


SUBNET_POOL = SubnetPools(FIELDS)
