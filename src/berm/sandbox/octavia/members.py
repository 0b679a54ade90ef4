"""The members of pools."""

from ..api import Call, Context, Reply, Routes
from ..errors import ApiError
from ..store import Json
from ..tables import SUBNETS
from . import fields as f
from .balancers import from_neutron
from .part import Part
from .pools import POOL
from .rest import ROOT, content, parent_in_path
from .tables import MEMBERS, MONITORS

FIELDS = {
    "name": f.TEXT,
    "address": f.Field(f.address, required=True, fixed=True),
    "protocol_port": f.Field(f.port_number, required=True, fixed=True),
    "subnet_id": f.PLACE,
    "weight": f.Field(f.between(0, 256), 1),
    "backup": f.OFF,
    "monitor_address": f.Field(f.address),
    "monitor_port": f.Field(f.port_number),
}

routes = Routes(ROOT)


def _socket(pool_id: str, member: Json) -> str:
    return f"{pool_id} {member['address']} {member['protocol_port']}"


class Members(Part):
    table = MEMBERS
    title = "Member"
    argument = "member_"
    parent = (POOL, "_pool_id")
    nested = True

    def place(self, context: Context, document: Json) -> None:
        document |= {"_socket": _socket(document["_pool_id"], document), "vnic_type": "normal"}
        if not context.store.first(MONITORS, "_pool_id", document["_pool_id"]):
            document["operating_status"] = "NO_MONITOR"

    def check(self, context: Context, document: Json, changes: Json, old: Json | None) -> None:
        if changes.get("subnet_id"):
            from_neutron(context, SUBNETS, "Subnet", changes["subnet_id"])
        if not old and context.store.first(MEMBERS, "_socket", document["_socket"]):
            raise ApiError(
                409,
                f"Another member on this pool is already using ip {document['address']} on protocol_port "
                f"{document['protocol_port']}",
            )


MEMBER = Members(FIELDS)


@routes("PUT", "/pools/{pool}/members")
def set_members(call: Call, pool_id: str) -> Reply:
    bodies = content(call, "members")
    if not isinstance(bodies, list):
        raise f.invalid("members", bodies, "Value should be a list")
    POOL.hold(call, POOL.fetch(call, parent_in_path(call, MEMBER, pool_id)))
    unlisted = {member["_socket"]: member for member in call.store.find(MEMBERS, "_pool_id", pool_id)}
    for body in bodies:
        given = MEMBER.given(body, creating=True)
        old = unlisted.pop(_socket(pool_id, given), None)
        if old:
            kept = {name: old[name] for name in ("name", "subnet_id", "tags") if name not in body}
            document = old | given | kept | {name: old[name] for name in ("project_id", "tenant_id")}
        else:
            document = MEMBER.create(call, given | {"_pool_id": pool_id})
        MEMBER.write(call, document, given, old)
    for member in () if call.flag("additive_only") else unlisted.values():
        MEMBER.mark(call, member, "PENDING_DELETE")
    return Reply(202)
