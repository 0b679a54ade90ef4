"""Ports."""

import json
from collections.abc import Callable, Iterator

from berm.diagnostics import Diagnostic
from berm.provider import checks
from berm.provider.errors import Refusal
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    NULLABLE,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    UNREAD,
    WHOLE_BODY,
    Data,
    Field,
    Fields,
    block_list,
    block_set,
    boolean,
    integer,
    string,
    string_list,
    string_map,
    string_set,
)
from berm.provider.planning import described_blocks
from berm.provider.proofs import Marker
from berm.provider.wire import leniently
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute.server_ports import detach_port
from berm.providers.openstack.kinds import PORTS, SERVERS
from berm.providers.openstack.network.base import NAMED, NeutronResource
from berm.providers.openstack.preflight.networks import PORT_RULES
from berm.providers.openstack.rest import TEN_MINUTES, VALUE_SPECS, address_form
from berm.values import load_json

_VNIC_TYPES = ("direct", "direct-physical", "macvtap", "normal", "baremetal", "virtio-forwarder", "remote-managed")
_ADDRESSING = ("fixed_ip", "no_fixed_ip")


def _compact_json(text: str) -> str:
    return json.dumps(json.loads(text), separators=(",", ":"), sort_keys=True, ensure_ascii=False) if text else ""


def _profile_form(text: str) -> str:
    """Go providers have stored an empty profile as "", "{}" and "null"."""
    compact = _compact_json(text)
    return "" if compact in ("{}", "null") else compact


_BINDING: Fields = {
    "host_id": string(DEFAULTED, wire="binding:host_id"),
    "vnic_type": string(
        wire="binding:vnic_type",
        default="normal",
        check=checks.one_of(*_VNIC_TYPES, ignore_case=True),
        canonical=str.lower,
        encode=str.lower,
    ),
    "profile": string(
        wire="binding:profile",
        check=checks.json_object,
        stored=_compact_json,
        canonical=_profile_form,
        encode=lambda text: load_json(text or "{}"),
    ),
    "vif_type": string(COMPUTED, wire="binding:vif_type"),
    "vif_details": string_map(COMPUTED, wire="binding:vif_details"),
}


class Port(NeutronResource):
    noun = "port"
    kind = PORTS
    proof = Marker("description")
    timeouts = TEN_MINUTES
    review = PORT_RULES
    fields = {
        **NAMED,
        "network_id": string(REQUIRED | REPLACE),
        "admin_state_up": boolean(DEFAULTED),
        "mac_address": string(DEFAULTED | REPLACE, canonical=str.lower),
        "device_id": string(DEFAULTED | REPLACE),
        "device_owner": string(DEFAULTED | REPLACE),
        "fixed_ip": block_list(
            OPTIONAL | UNREAD,
            wire="fixed_ips",
            conflicts_with=("no_fixed_ip",),
            encode=lambda addresses: [address for address in addresses if address],
            implied=lambda body: body.get("fixed_ips") or [],
            fields={"subnet_id": string(), "ip_address": string(canonical=address_form)},
        ),
        "no_fixed_ip": boolean(
            OPTIONAL | LOCAL, conflicts_with=("fixed_ip",), implied=lambda body: not body.get("fixed_ips")
        ),
        "all_fixed_ips": string_list(
            COMPUTED,
            wire="fixed_ips",
            decode=lambda addresses: [each["ip_address"] for each in addresses],
            follows=_ADDRESSING,
        ),
        "security_group_ids": string_set(
            OPTIONAL | UNREAD, wire="security_groups", implied=lambda body: body.get("security_groups")
        ),
        "no_security_groups": boolean(OPTIONAL | LOCAL, implied=lambda body: not body.get("security_groups")),
        "all_security_group_ids": string_set(
            COMPUTED, wire="security_groups", follows=("security_group_ids", "no_security_groups")
        ),
        "port_security_enabled": boolean(DEFAULTED),
        "allowed_address_pairs": block_set(
            fields={"ip_address": string(REQUIRED, canonical=address_form), "mac_address": string(canonical=str.lower)}
        ),
        "extra_dhcp_option": block_set(
            wire="extra_dhcp_opts",
            fields={
                "name": string(REQUIRED, wire="opt_name"),
                "value": string(REQUIRED, wire="opt_value"),
                "ip_version": integer(default=4),
            },
        ),
        "binding": block_list(DEFAULTED, wire=WHOLE_BODY, max_items=1, fields=_BINDING),
        "dns_name": string(DEFAULTED, canonical=str.lower),
        "dns_assignment": Field("list", COMPUTED, string_map(), follows=("dns_name", *_ADDRESSING)),
        "qos_policy_id": string(DEFAULTED | NULLABLE),
        "value_specs": VALUE_SPECS,
    }

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        groups = config["security_group_ids"]
        if config["no_security_groups"] is True and isinstance(groups, list) and groups:
            yield checks.invalid(("no_security_groups",), 'cannot be true while "security_group_ids" is set.')

    def create_body(self, op: Op) -> Data:
        return op.create_body() | _emptied(op, lambda name: True)

    def update_body(self, op: Op) -> Data:
        body = op.update_body()
        if not body.get("fixed_ips"):
            body.pop("fixed_ips", None)  # without fixed_ip blocks, a port keeps the addresses that it has
        if "extra_dhcp_opts" in body:
            # Neutron merges options, and removes one that is given no value.
            kept = {(option["name"], option["ip_version"]) for option in op["extra_dhcp_option"]}
            body["extra_dhcp_opts"] += [
                {"opt_name": option["name"], "opt_value": None, "ip_version": option["ip_version"]}
                for option in op.prior["extra_dhcp_option"]
                if (option["name"], option["ip_version"]) not in kept
            ]
        return body | _emptied(op, op.changes)

    async def delete(self, op: Op) -> None:
        """Recent clouds let only Nova take a port away from a server."""
        try:
            await super().delete(op)
        except Refusal as refusal:
            port = await op.api[PORTS].fetch(op["id"]) if refusal.status == 403 else None
            if not (port and port.get("device_id") and str(port.get("device_owner")).startswith("compute:")):
                raise
            if not await op.api[SERVERS].fetch(port["device_id"]):
                raise
            await detach_port(op, port["device_id"], op["id"])
            await super().delete(op)

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, without_own_mac(body, op["allowed_address_pairs"] or []))
        # Other resources may add addresses and groups to a port, so only the loss of a configured one is drift.
        if op["fixed_ip"] and isinstance(body.get("fixed_ips"), list) and op.action == "read":
            op["fixed_ip"] = (
                described_blocks(self.fields["fixed_ip"], op["fixed_ip"], body["fixed_ips"])
                if all(map(_names_something, op["fixed_ip"]))
                else op["fixed_ip"]
            )
        if op["security_group_ids"] and op["all_security_group_ids"] is not None:
            op["security_group_ids"] = [id for id in op["security_group_ids"] if id in op["all_security_group_ids"]]


def without_own_mac(port: Data, configured: list[Data]) -> Data:
    """Neutron shows the port's own MAC address for a pair that was given none."""
    spelt_out = {(address_form(pair["ip_address"]), (pair["mac_address"] or "").lower()) for pair in configured}
    with leniently():
        own = port.get("mac_address")
        pairs = [
            pair | {"mac_address": ""}
            if pair.get("mac_address") == own and (address_form(pair.get("ip_address")), own) not in spelt_out
            else pair
            for pair in port["allowed_address_pairs"]
        ]
        return port | {"allowed_address_pairs": pairs}
    return port


def _names_something(block: Data) -> bool:
    return any(block.values())


def _emptied(op: Op, applies: Callable[[str], bool]) -> Data:
    flags = {"no_fixed_ip": "fixed_ips", "no_security_groups": "security_groups"}
    return {key: [] for flag, key in flags.items() if op[flag] and applies(flag)}
