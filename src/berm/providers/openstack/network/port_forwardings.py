"""Port forwarding on floating IPs."""

from berm.provider import checks
from berm.provider.fields import LOCAL, REPLACE, REQUIRED, Data, integer, string
from berm.provider.proofs import UniqueKey
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Collection, Kind
from berm.providers.openstack.kinds import FLOATING_IPS
from berm.providers.openstack.network.common import check_address
from berm.providers.openstack.preflight.catalogs import PORT, Catalog
from berm.providers.openstack.preflight.networks import needs_routing
from berm.providers.openstack.rest import REGION, TEN_MINUTES, PlainResource, address_form
from berm.providers.openstack.search import matches

_FLOATING_IP = Catalog(FLOATING_IPS, "floating IP", ("networking_floatingip_v2", "compute_floatingip_v2"))
_PORT_NUMBER = integer(REQUIRED, check=checks.between(1, 65535))


class PortForwarding(PlainResource):
    """Sends one TCP or UDP port of a floating IP to a port inside."""

    noun = "port forwarding"
    kind = Kind("network", "port_forwardings", "port_forwarding")
    proof = UniqueKey()
    id_form = "{floatingip_id}/{id}"
    timeouts = TEN_MINUTES
    review = (_FLOATING_IP.id_in("floatingip_id"), PORT.id_in("internal_port_id"), needs_routing("internal_port_id"))
    fields = {
        "region": REGION,
        "floatingip_id": string(REQUIRED | REPLACE | LOCAL),
        "description": string(),
        "protocol": string(REQUIRED, canonical=str.lower),
        "external_port": _PORT_NUMBER,
        "internal_port": _PORT_NUMBER,
        "internal_port_id": string(REQUIRED),
        "internal_ip_address": string(REQUIRED, check=check_address, canonical=address_form),
    }

    def objects(self, op: Op) -> Collection:
        return op.api[self.kind.under(FLOATING_IPS.path, op["floatingip_id"])]

    async def candidates(self, op: Op) -> list[Data]:
        found = await self.objects(op).having("internal_port_id", op["internal_port_id"])
        return [each for each in found if matches(op, each)]
