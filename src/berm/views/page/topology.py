"""Which networks, routers, servers and volumes a plan knows, and how they are joined before it and after it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, structs

from berm.addresses import format_key
from berm.engine.plan import Change, Plan
from berm.state.model import Slot
from berm.values import SENSITIVE, Marked, Null, Path, Unknown, Value, from_plain, mark_paths
from berm.values.paths import value_at
from berm.values.secrecy import secrets_of
from berm.views.digest import Fate, fate_of
from berm.views.page.disks import made_disks, named_volumes

Kind = Literal["network", "subnet", "port", "router", "server", "volume", "floating IP"]

_KINDS: dict[str, Kind] = {
    "openstack_networking_network_v2": "network",
    "openstack_networking_subnet_v2": "subnet",
    "openstack_networking_port_v2": "port",
    "openstack_networking_router_v2": "router",
    "openstack_networking_floatingip_v2": "floating IP",
    "openstack_compute_floatingip_v2": "floating IP",
    "openstack_compute_instance_v2": "server",
    **{f"openstack_blockstorage_volume_v{version}": "volume" for version in (1, 2, 3)},
}
_HIDDEN = "(sensitive value)"
_LABELS = {"subnet": ("cidr", "name"), "floating IP": ("address",)}
_ALIASES = {"network": "name", "floating IP": "address"}  # what else others name it by
# What an argument names. None where it counts only if the plan knows that object.
_NAMED: dict[str, Kind | None] = {
    **dict.fromkeys(("network_id", "external_network_id", "network.uuid", "network.name"), "network"),
    **dict.fromkeys(("port_id", "network.port", "block_device.uuid", "floating_ip", "id")),
    "subnet_id": "subnet",
    "router_id": "router",
    "instance_id": "server",
    "volume_id": "volume",
}
# Each joins what the first argument names to what the first usable one of the others does.
_JOINS: dict[str, list[tuple[str, ...]]] = {
    "openstack_networking_subnet_v2": [("id", "network_id")],
    "openstack_networking_port_v2": [("id", "network_id")],
    "openstack_networking_router_v2": [("id", "external_network_id")],
    "openstack_networking_router_interface_v2": [("router_id", "port_id", "subnet_id")],
    "openstack_networking_floatingip_v2": [("id", "port_id")],
    "openstack_networking_floatingip_associate_v2": [("floating_ip", "port_id")],
    "openstack_compute_floatingip_associate_v2": [("floating_ip", "instance_id")],
    "openstack_compute_instance_v2": [
        ("id", "network.port", "network.uuid", "network.name"),
        ("id", "block_device.uuid"),
    ],
    "openstack_compute_interface_attach_v2": [("instance_id", "port_id", "network_id")],
    "openstack_compute_volume_attach_v2": [("instance_id", "volume_id")],
}


class Thing(Struct, eq=False):
    kind: Kind
    label: str
    fate: Fate = "keep"
    slot: Slot | None = None  # None for one that is only referred to
    loses: bool = False


Links = dict[Thing, dict[Thing, Fate]]
_Pairs = dict[tuple[Thing, Thing], None]  # an ordered set


class Topology:
    """A link is "keep", "create" or "destroy", and is listed at both ends."""

    def __init__(self, plan: Plan) -> None:
        self.things: list[Thing] = []
        self.links: Links = defaultdict(dict)
        self.gateways: set[Thing] = set()
        self.subnets: dict[Thing, list[Thing]] = defaultdict(list)
        self._index: dict[str, Thing] = {}
        self._own: dict[Slot, Thing] = {}
        changes = list(_objects(plan))
        for change in changes:
            self._enter(change)
        for change in changes:
            self._enter_disks(change)
        found = [self._joins(change) for change in changes]
        sides = [{pair: None for each in found for pair in each[side]} for side in (0, 1)]
        before, after = map(_shortened, sides)
        for pair in before | after:
            fate: Fate = "keep" if pair in before and pair in after else "create" if pair in after else "destroy"
            self.links[pair[0]][pair[1]] = self.links[pair[1]][pair[0]] = fate
        for one, other in sides[0] | sides[1]:
            if one.kind == "subnet":
                self.subnets[other].append(one)
            elif one.kind == "router" and other.kind == "network":
                self.gateways.add(other)
        # The cloud may repeat one object's sensitive name, unmarked, in another object.
        secrets = {text for change in changes for side in (change.before, change.after) for text in secrets_of(side)}
        for thing in self.things:
            if thing.label in secrets:
                thing.label = _HIDDEN

    def _enter(self, change: Change) -> None:
        resource = change.slot.address.resource
        if not (kind := _KINDS.get(resource.type)):
            return
        ids = [id for side in (change.after, change.before) if isinstance(id := _at(side, ("id",)), str)]
        if resource.mode == "data" and (not ids or ids[0] in self._index):
            return
        thing = self._own[change.slot] = Thing(kind, _label(change, kind), fate_of(change), change.slot)
        thing.loses = bool(change.losses)
        self.things.append(thing)
        for name in filter(None, ("id", _ALIASES.get(kind))):
            self._index[f"{change.slot}.{name}"] = thing
            for side in change.after, change.before:
                if isinstance(key := _at(side, (name,)), str):
                    self._index.setdefault(key, thing)

    def _enter_disks(self, change: Change) -> None:
        server = self._own.get(change.slot)
        if not server or server.kind != "server":
            return
        for id, lost in named_volumes(change):
            if volume := self._index.get(id) or self._outsider("volume", id, None):
                volume.loses |= lost
        for disk in made_disks(change):
            self.things.append(volume := Thing("volume", disk.label, disk.fate, change.slot, disk.loses))
            self.links[server][volume] = self.links[volume][server] = disk.link

    def _joins(self, change: Change) -> tuple[list[tuple[Thing, Thing]], ...]:
        before: list[tuple[Thing, Thing]] = []
        after: list[tuple[Thing, Thing]] = []
        for first, *others in _JOINS.get(change.slot.address.resource.type, ()):
            old, new = (
                [
                    (one, other)
                    for one in self._named(change, side, [first])
                    for other in self._named(change, side, others)
                ]
                for side in (change.before, change.after)
            )
            known = [(one, other) for one, other in new if one and other]
            kept = [(one, other) for one, other in old if one and other]
            before += kept
            # Where it cannot be told what an unknown value will name, no link is drawn as removed.
            after += known if len(known) == len(new) else known + kept
        return before, after

    def _named(self, change: Change, side: Value, arguments: list[str]) -> Iterator[Thing | None]:
        """One for each element, if the arguments are in a block. None stands for one that cannot be told."""
        if isinstance(side, Null):
            return
        if arguments == ["id"]:
            yield self._own.get(change.slot)
            return
        places: list[Path] = [()]
        if block := arguments[0].rpartition(".")[0]:
            elements = _at(side, (block,))
            places = [(block, index) for index in range(len(elements) if isinstance(elements, tuple) else 1)]
        origins = dict(change.origins)
        for place in places:
            unsure = False
            for argument in arguments:
                path = (*place, argument.rpartition(".")[2])
                value = _at(side, path)
                unsure |= isinstance(value, (Unknown, Marked))
                if isinstance(value, Unknown):
                    thing = self._index.get(origins.get(path, ""))
                elif value and isinstance(value, str):
                    name = _at(side, (*place, "name")) if block else None
                    thing = self._index.get(value) or self._outsider(_NAMED[argument], value, name)
                else:
                    continue
                if thing:
                    yield thing
                    break
            else:
                if unsure:
                    yield None

    def _outsider(self, kind: Kind | None, key: str, name: Value | None) -> Thing | None:
        if kind is None:
            return None
        label = name if name and isinstance(name, str) else key
        # The network of a subnet that is not in the plan is not known, so the subnet is drawn as one.
        thing = self._index[key] = Thing("network", f"subnet {key}") if kind == "subnet" else Thing(kind, label)
        self._index.setdefault(label, thing)
        self.things.append(thing)
        return thing


def _objects(plan: Plan) -> Iterator[Change]:
    """The changes, and as no-ops what only the state has: data sources, and what -target leaves out."""
    changes = {change.slot: change for change in plan.changes}
    for slot, stored in plan.prior_state.objects.items():
        if slot not in changes and slot.address.resource.type in _KINDS.keys() | _JOINS.keys():
            value = mark_paths(from_plain(stored.attributes), [(path, SENSITIVE) for path in stored.sensitive])
            changes[slot] = Change(slot=slot, provider=stored.provider, action="no-op", before=value, after=value)
    for change in sorted(changes.values(), key=lambda change: change.slot.address.resource.mode != "managed"):
        yield structs.replace(change, after=change.before) if change.action == "forget" else change  # it stays joined


def _at(value: Value, path: Path) -> Value | None:
    """What lies inside a sensitive value is as hidden as that value."""
    for length in range(len(path) + 1):
        found = value_at(value, path[:length])
        if isinstance(found, Marked):
            break
    return found


def _label(change: Change, kind: Kind) -> str:
    for name in _LABELS.get(kind, ("name",)):
        values = [_at(side, (name,)) for side in (change.after, change.before)]
        if any(isinstance(value, Marked) for value in values):
            return _HIDDEN
        for value in values:
            if value and isinstance(value, str):
                return value
    return change.slot.address.resource.name + format_key(change.slot.address.key)


def _shortened(pairs: _Pairs) -> _Pairs:
    """Without ports and subnets: a floating IP leads to its port's server, and anything else to the network."""
    networks = {one: other for one, other in pairs if one.kind in ("port", "subnet")}
    servers = {other: one for one, other in pairs if one.kind == "server" and other.kind == "port"}
    ends = ((one, (servers if one.kind == "floating IP" else networks).get(other, other)) for one, other in pairs)
    return {pair: None for pair in ends if all(end.kind not in ("port", "subnet") for end in pair)}
