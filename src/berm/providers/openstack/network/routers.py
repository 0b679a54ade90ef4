"""Routers and their interfaces."""

import ipaddress
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from berm.diagnostics import Diagnostic, error, warning
from berm.provider.errors import Refusal
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    TRUSTED,
    UNREAD,
    UNSENT,
    Data,
    block_list,
    block_set,
    boolean,
    string,
    string_list,
)
from berm.provider.notes import UNFINISHED
from berm.provider.planning import Draft
from berm.provider.proofs import Marker, UniqueKey
from berm.provider.recovery import patience
from berm.providers.openstack.blockers import delete_once_unused, users_of_interface
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import PORTS, ROUTERS, SUBNETS
from berm.providers.openstack.network.base import (
    BY_ID,
    NAMED,
    ROUTES,
    SEARCHABLE,
    NeutronResource,
    busy,
    on_first_subnet_with_room,
)
from berm.providers.openstack.network.common import edit
from berm.providers.openstack.network.interface_users import interface_is_let_go
from berm.providers.openstack.preflight.networks import ROUTER_INTERFACE_RULES, ROUTER_RULES
from berm.providers.openstack.rest import REGION, TEN_MINUTES, VALUE_SPECS, RestResource, address_form, current
from berm.providers.openstack.search import Search

_GATEWAY = "external_gateway_info"
_NEEDS_GATEWAY = ("external_network_id",)


class Router(NeutronResource):
    noun = "router"
    kind = ROUTERS
    proof = Marker("description")
    timeouts = TEN_MINUTES
    review = ROUTER_RULES
    fields = {
        **NAMED,
        "admin_state_up": boolean(DEFAULTED),
        "distributed": boolean(DEFAULTED | REPLACE),
        "availability_zone_hints": string_list(DEFAULTED | REPLACE),
        "external_network_id": string(DEFAULTED, wire=f"{_GATEWAY}.network_id", formerly="external_gateway"),
        "external_gateway": string(DEFAULTED | LOCAL, retired='Use "external_network_id" instead.'),
        "enable_snat": boolean(
            DEFAULTED, wire=f"{_GATEWAY}.enable_snat", required_with=_NEEDS_GATEWAY, follows=_NEEDS_GATEWAY
        ),
        "external_qos_policy_id": string(DEFAULTED, wire=f"{_GATEWAY}.qos_policy_id", required_with=_NEEDS_GATEWAY),
        "external_fixed_ip": block_list(
            DEFAULTED,
            wire=f"{_GATEWAY}.external_fixed_ips",
            required_with=_NEEDS_GATEWAY,
            follows=_NEEDS_GATEWAY,
            fields={
                "subnet_id": string(DEFAULTED, follows=("ip_address",)),
                "ip_address": string(DEFAULTED, follows=("subnet_id",), canonical=address_form),
            },
        ),
        "external_subnet_ids": string_list(
            OPTIONAL | LOCAL | TRUSTED, conflicts_with=("external_fixed_ip",), required_with=_NEEDS_GATEWAY
        ),
        "value_specs": VALUE_SPECS,
        "vendor_options": block_set(
            OPTIONAL | LOCAL | TRUSTED,
            min_items=1,
            max_items=1,
            fields={"set_router_gateway_after_create": boolean(default=False)},
        ),
    }

    def amend(self, draft: Draft) -> None:
        candidates = draft.planned["external_subnet_ids"]
        if (
            draft.prior
            and draft.changes("external_subnet_ids")
            and candidates
            and not draft.changes("external_network_id")
        ):
            detail = "The list is used when a gateway is set. This router has one, and keeps its address."
            draft.warnings.append(warning("The gateway stays on its subnet", detail, path=("external_subnet_ids",)))

    async def post(self, op: Op) -> Data:
        body = op.create_body()
        if not _is_made_with_gateway(op):
            body.pop(_GATEWAY, None)
        return await _with_gateway(op, body, op.api[ROUTERS].create)

    async def ready(self, op: Op, body: Data) -> Data:
        """Neutron shows a router while its create is still making the gateway, and a second request would race that."""
        if _is_made_with_gateway(op) and not body.get(_GATEWAY):
            async for _ in op.deadline.within(patience(op.notes[UNFINISHED]["until"])).attempts():
                body = await current(op, ROUTERS, op["id"])
                if body.get(_GATEWAY):
                    break
        return await super().ready(op, body)

    async def finish(self, op: Op, body: Data) -> Data:
        if op.option("vendor_options", "set_router_gateway_after_create") and op["external_network_id"]:
            return await self.put(op, {_GATEWAY: op.create_body()[_GATEWAY]})
        return body

    def update_body(self, op: Op) -> Data:
        body = op.update_body()
        if _GATEWAY in body:
            # A gateway is set as a whole, and what is left out goes back to its default.
            gateway = body[_GATEWAY]
            gateway["network_id"] = op["external_network_id"]
            turned_off = op.prior["enable_snat"] is False and op.prior["external_network_id"]
            if "enable_snat" not in gateway and (turned_off or op.config["enable_snat"] is False):
                gateway["enable_snat"] = False
        return body

    async def put(self, op: Op, changes: Data) -> Data:
        routers = op.api[ROUTERS]
        async with routers.service.locks[op["id"]]:
            return await _with_gateway(op, changes, partial(routers.update, op["id"]))


def _is_made_with_gateway(op: Op) -> bool:
    return bool(op["external_network_id"]) and not op.option("vendor_options", "set_router_gateway_after_create")


async def _with_gateway(op: Op, body: Data, send: Callable[[Data], Awaitable[Data]]) -> Data:
    is_new = _GATEWAY in body and op["external_network_id"] != op.prior.get("external_network_id")
    if not (is_new and op["external_subnet_ids"]):
        return await send(body)
    return await on_first_subnet_with_room(
        op["external_subnet_ids"],
        lambda subnet: send(body | {_GATEWAY: body[_GATEWAY] | {"external_fixed_ips": [{"subnet_id": subnet}]}}),
    )


class RouterInterface(RestResource):
    """Its ID is that of the router's port."""

    noun = "router interface"
    kind = PORTS
    proof = UniqueKey()
    timeouts = TEN_MINUTES
    review = (*ROUTER_INTERFACE_RULES, interface_is_let_go)
    fields = {
        "region": REGION,
        "router_id": string(REQUIRED | REPLACE | UNSENT, wire="device_id"),
        "port_id": string(DEFAULTED | REPLACE | UNREAD),
        "subnet_id": string(DEFAULTED | REPLACE | UNREAD),
        "force_destroy": boolean(OPTIONAL | LOCAL | TRUSTED, default=False),
    }

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        if not config["port_id"] and not config["subnet_id"]:
            yield error("Missing required argument", 'A router interface needs "subnet_id" or "port_id".')

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        op["port_id"] = body["id"]
        addresses: list[Data] = body.get("fixed_ips") or []
        if len(addresses) == 1:
            op["subnet_id"] = addresses[0].get("subnet_id")

    async def read(self, op: Op) -> bool:
        """IPv6 subnets of one network share a port, which outlasts the removal of one of them."""
        port = await op.api[PORTS].get(op["id"])
        if port is None:
            return False
        subnets = [address.get("subnet_id") for address in port.get("fixed_ips") or ()]
        if op["subnet_id"] and subnets and op["subnet_id"] not in subnets:
            return False
        await self.observe(op, port)
        return True

    async def post(self, op: Op) -> Data:
        return {"id": (await self._change(op, "add_router_interface", op.create_body()))["port_id"]}

    async def candidates(self, op: Op) -> list[Data]:
        def fits(port: Data) -> bool:
            if op["port_id"]:
                return bool(port["id"] == op["port_id"])
            return any(address.get("subnet_id") == op["subnet_id"] for address in port.get("fixed_ips") or ())

        return list(filter(fits, await op.api[PORTS].having("device_id", op["router_id"])))

    async def ready(self, op: Op, body: Data) -> Data:
        return await self.wait(op, busy)

    async def delete(self, op: Op) -> None:
        which = {"subnet_id": op["subnet_id"]} if op["subnet_id"] else {"port_id": op["id"]}

        async def remove() -> None:
            try:
                await self._change(op, "remove_router_interface", which)
            except Refusal as refusal:
                if refusal.missing or refusal.kind == "RouterInterfaceNotFoundForSubnet":
                    return
                if refusal.kind == "RouterInterfaceInUseByRoute" and op["force_destroy"]:
                    await self._drop_routes(op)
                raise

        await delete_once_unused(op, remove, users_of_interface)

    async def _change(self, op: Op, action: str, body: Data) -> Data:
        routers = op.api[ROUTERS]
        async with routers.service.locks[op["router_id"]]:
            return await routers.write("PUT", op["router_id"], action, body=body, once=op.action == "create")

    async def _drop_routes(self, op: Op) -> None:
        """Only those that lead through this interface."""
        port = await current(op, PORTS, op["id"])
        subnets = [op["subnet_id"]] if op["subnet_id"] else [each["subnet_id"] for each in port["fixed_ips"]]
        networks = [ipaddress.ip_network((await current(op, SUBNETS, id))["cidr"]) for id in subnets]

        def stays(route: Data) -> bool:
            return not any(ipaddress.ip_address(route["nexthop"]) in each for each in networks)

        await edit(op, ROUTERS, op["router_id"], lambda router: {"routes": list(filter(stays, router["routes"]))})


class RouterSearch(Search):
    noun = "router"
    kind = ROUTERS
    fields = {
        **SEARCHABLE,
        "region": string(OPTIONAL | LOCAL),
        "router_id": BY_ID,
        "status": string(OPTIONAL | UNSENT),  # Neutron refuses it as a filter
        "admin_state_up": boolean(),
        "distributed": boolean(OPTIONAL | UNSENT),
        "enable_snat": boolean(DEFAULTED | UNSENT, wire=f"{_GATEWAY}.enable_snat"),
        "external_network_id": string(COMPUTED, wire=f"{_GATEWAY}.network_id"),
        "external_qos_policy_id": string(COMPUTED, wire=f"{_GATEWAY}.qos_policy_id"),
        "external_fixed_ip": block_list(
            COMPUTED, wire=f"{_GATEWAY}.external_fixed_ips", fields={"subnet_id": string(), "ip_address": string()}
        ),
        "availability_zone_hints": string_list(COMPUTED),
        "routes": ROUTES,
    }
