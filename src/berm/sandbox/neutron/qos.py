"""QoS policies, without rules: something for `qos_policy_id` to name."""

from ..api import Context
from ..errors import ApiError, NotServed
from ..store import Json
from ..tables import FLOATING_IPS, NETWORKS, PORTS, QOS_POLICIES, ROUTERS
from .fields import NAME, Field, boolean, computed
from .kind import Kind

USERS = (
    (NETWORKS, "qos_policy_id"),
    (PORTS, "qos_policy_id"),
    (FLOATING_IPS, "qos_policy_id"),
    (ROUTERS, "_gateway_qos_policy_id"),
)


def _not_default(value: object) -> bool:
    if boolean(value):
        raise NotServed("default QoS policies")
    return False


class Policies(Kind):
    table = QOS_POLICIES
    not_filters = ("rules",)
    plural = "policies"
    path = "qos/policies"
    admin_only = True

    def release(self, context: Context, document: Json) -> None:
        for table, key in USERS:
            if user := context.store.first(table, key, document["id"]):
                raise ApiError(
                    409, f"QoS Policy {document['id']} is used by {table.name} {user['id']}.", "QosPolicyInUse"
                )


POLICY = Policies(
    {"name": NAME, "shared": Field(boolean, False), "is_default": Field(_not_default, False), "rules": computed([])}
)
