"""Finding servers, server groups, hypervisors and zones."""

import asyncio

from berm.diagnostics import failure
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    REQUIRED,
    UNSENT,
    Data,
    block_list,
    integer,
    string,
    string_list,
    string_map,
    string_set,
)
from berm.provider.resource import DataSource
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.compute.server_nics import observe_nics
from berm.providers.openstack.compute.server_sources import NO_IMAGE, observe_source
from berm.providers.openstack.kinds import FLAVORS, IMAGES, SERVER_GROUPS, SERVERS
from berm.providers.openstack.search import Search
from berm.providers.openstack.times import instant
from berm.providers.openstack.zone_search import ZoneSearch, zones_of

_REGION = string(DEFAULTED | LOCAL)
_NIC = dict.fromkeys(("uuid", "name", "port", "fixed_ip_v4", "fixed_ip_v6", "mac"), string(COMPUTED))
_TIME = string(COMPUTED, decode=lambda text: f"{instant(text):%Y-%m-%d %H:%M:%S} +0000 UTC")


class ServerSearch(DataSource[Cloud]):
    """Reads a server, given its ID."""

    noun = "server"
    fields = {
        "region": _REGION,
        "id": string(REQUIRED),
        "name": string(COMPUTED),
        **dict.fromkeys(("flavor_id", "flavor_name", "image_id", "image_name"), string(COMPUTED | LOCAL)),
        **dict.fromkeys(("access_ip_v4", "access_ip_v6"), string(COMPUTED | LOCAL)),
        "network": block_list(DEFAULTED | LOCAL, fields=_NIC),
        "availability_zone": string(COMPUTED, wire="OS-EXT-AZ:availability_zone"),
        "key_pair": string(COMPUTED, wire="key_name"),
        "power_state": string(COMPUTED, wire="status", decode=str.lower),
        "security_groups": string_set(COMPUTED, decode=lambda groups: sorted({group["name"] for group in groups})),
        "metadata": string_map(COMPUTED),
        "tags": string_set(COMPUTED),
        "user_data": string(DEFAULTED | LOCAL),
        "created": _TIME,
        "updated": _TIME,
    }

    async def read(self, op: Op) -> None:
        server = await op.api[SERVERS].fetch(op["id"])
        if server is None:
            raise failure("No server found", f'There is no server with the ID "{op["id"]}".', path=("id",))
        op.absorb(server)
        op.values["network"] = []
        op.importing = True  # as in an import, nothing is known of the NICs, and each is to name its port
        await asyncio.gather(
            observe_nics(op, server),
            observe_source(op, "flavor", FLAVORS, server, ""),
            observe_source(op, "image", IMAGES, server, "Image not found"),
        )
        op.values["network"] = [{name: nic[name] for name in _NIC} for nic in op["network"]]
        op["image_id"] = op["image_id"] or NO_IMAGE


class ServerGroupSearch(Search):
    """Finds a server group by its name."""

    noun = "server group"
    kind = SERVER_GROUPS
    fields = {
        "region": _REGION,
        "name": string(REQUIRED | UNSENT),
        **dict.fromkeys(("project_id", "user_id"), string(COMPUTED)),
        **dict.fromkeys(("members", "policies"), string_list(COMPUTED)),
        "metadata": string_map(COMPUTED),
        "rules": block_list(COMPUTED, fields={"max_server_per_host": integer(COMPUTED)}, decode=lambda rules: [rules]),
    }

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, body | {"policies": [body["policy"]]} if body.get("policy") else body)


class HypervisorSearch(Search):
    """Finds a hypervisor by its host name, or the only one."""

    noun = "hypervisor"
    kind = Kind("compute", "os-hypervisors", "hypervisor", detail=True)
    fields = {
        "region": _REGION,
        "hostname": string(DEFAULTED | UNSENT, wire="hypervisor_hostname"),
        **dict.fromkeys(("host_ip", "state", "status"), string(COMPUTED)),
        "type": string(COMPUTED, wire="hypervisor_type"),
        "vcpus": integer(COMPUTED),
        "memory": integer(COMPUTED, wire="memory_mb"),
        "disk": integer(COMPUTED, wire="local_gb"),
    }

    async def listing(self, op: Op) -> list[Data]:
        found = await op.api[self.kind].listed()
        return [each | {"id": str(each.get("id")), "name": each.get("hypervisor_hostname")} for each in found]


class ComputeZoneSearch(ZoneSearch):
    """The names of Nova's availability zones."""

    kind = zones_of("compute")
