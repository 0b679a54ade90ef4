"""Address groups."""

import ipaddress

from berm.provider.fields import (
    REQUIRED,
    Data,
    string,
    string_set,
)
from berm.provider.proofs import Marker
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.network.base import NeutronResource
from berm.providers.openstack.network.common import IN_PROJECT, check_prefixes
from berm.providers.openstack.rest import (
    current,
)


def _networks(addresses: list[str]) -> set[str]:
    """Neutron clears the host bits."""
    return {str(ipaddress.ip_network(address, strict=False)) for address in addresses}


class AddressGroup(NeutronResource):
    """A set of addresses that security group rules can name."""

    noun = "address group"
    kind = Kind("network", "address-groups", "address_group")
    proof = Marker("description")
    timeouts = {"delete": 600}
    fields = {
        **IN_PROJECT,
        "name": string(),
        "description": string(),
        "addresses": string_set(
            REQUIRED, check=check_prefixes, canonical=_networks, encode=lambda addresses: sorted(_networks(addresses))
        ),
    }

    async def put(self, op: Op, changes: Data) -> Data:
        addresses = changes.pop("addresses", None)
        body = await super().put(op, changes) if changes else await current(op, self.kind, op["id"])
        if addresses is not None:
            present, wanted = _networks(body["addresses"]), set(addresses)
            # Adding comes first, so that an address that moves to a wider prefix is never locked out.
            for action, some in (("add_addresses", wanted - present), ("remove_addresses", present - wanted)):
                if some:
                    await self.objects(op).write("PUT", op["id"], action, body={"addresses": sorted(some)})
        return body | {"addresses": op["addresses"]}
