"""A cluster's `spec` block."""

from typing import Any

from berm.provider.checks import between
from berm.provider.fields import (
    DEFAULTED,
    KEPT,
    LOCAL,
    NO_FIELDS,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SENSITIVE,
    SPARSE,
    UNREAD,
    Data,
    Field,
    Fields,
    block,
    block_list,
    boolean,
    integer,
    string,
    string_set,
)
from berm.providers.kubermatic.base import KKP_CHOOSES, SETTING, not_empty
from berm.providers.kubermatic.versions import version

_DEFAULT_WEBHOOK_SECONDS = 10

# KKP stores these in one secret, which it rewrites whole, and which no reply shows.
CREDENTIALS: dict[str, Fields] = {
    "openstack": {
        "tenant": string(OPTIONAL | UNREAD, wire="project", check=not_empty),
        "domain": string(OPTIONAL | UNREAD),
        "username": string(OPTIONAL | UNREAD | SENSITIVE, check=not_empty),
        "password": string(OPTIONAL | UNREAD | SENSITIVE, check=not_empty),
    },
    "aws": {
        "access_key_id": string(REQUIRED | UNREAD | SENSITIVE, wire="accessKeyID"),
        "secret_access_key": string(REQUIRED | UNREAD | SENSITIVE, wire="secretAccessKey"),
    },
    "azure": {
        "client_id": string(REQUIRED | UNREAD, wire="clientID"),
        "client_secret": string(REQUIRED | UNREAD | SENSITIVE, wire="clientSecret"),
        "subscription_id": string(REQUIRED | UNREAD, wire="subscriptionID"),
        "tenant_id": string(REQUIRED | UNREAD, wire="tenantID"),
    },
}
# No reply shows these, so state lacks them after an import. Only a change from one value to another replaces.
FIXED_ONCE_SET = {
    "openstack": ("tenant",),
    "aws": ("vpc_id", "security_group_id"),
    "azure": ("availability_set", "resource_group", "route_table", "security_group", "subnet", "vnet"),
}


def _unread(**wires: str) -> Fields:
    """KKP makes or finds each one that is not given."""
    return {name: string(DEFAULTED | UNREAD, wire=wire) for name, wire in wires.items()}


def _with_domain(bodies: list[Data]) -> Data:
    return ({"domain": "Default"} if "username" in bodies[0] else {}) | bodies[0]


def _switch(wire: str, flags: int = SETTING) -> Field:
    return boolean(flags, wire=wire, default=False)


def _switched_on(blocks: list[Data]) -> list[Data]:
    """A block that turns nothing on is the same as none."""
    return [each for each in blocks if any(value is True for value in each.values())]


def _is_default_timeout(old: Any, new: Any) -> bool:
    return old == _DEFAULT_WEBHOOK_SECONDS and not new


_OPENSTACK: Fields = {
    **CREDENTIALS["openstack"],
    "floating_ip_pool": string(REQUIRED | REPLACE | KEPT, wire="floatingIPPool", suppress=lambda _, new: not new),
    "network": string(KKP_CHOOSES | REPLACE | KEPT),
    "subnet_id": string(KKP_CHOOSES | REPLACE | KEPT, wire="subnetID"),
    "security_groups": string(KKP_CHOOSES | REPLACE | KEPT, wire="securityGroups"),
    "router_id": string(KKP_CHOOSES, wire="routerID"),
}
_AWS = CREDENTIALS["aws"] | _unread(
    vpc_id="vpcID",
    security_group_id="securityGroupID",
    route_table_id="routeTableID",
    instance_profile_name="instanceProfileName",
    role_arn="roleARN",
)
_AZURE = CREDENTIALS["azure"] | _unread(
    availability_set="availabilitySet",
    resource_group="resourceGroup",
    route_table="routeTable",
    security_group="securityGroup",
    subnet="subnet",
    vnet="vnet",
)

SPEC: Fields = {
    "version": version(REQUIRED),
    "cloud": block(
        REQUIRED,
        {
            "openstack": block(SETTING | REPLACE, _OPENSTACK, encode=_with_domain),
            "aws": block(SETTING | REPLACE, _AWS),
            "azure": block(SETTING | REPLACE, _AZURE),
            "bringyourown": block(SETTING | REPLACE, NO_FIELDS),
        },
    ),
    "audit_logging": _switch("auditLogging.enabled"),
    "enable_user_ssh_key_agent": boolean(default=True, wire="enableUserSSHKeyAgent"),
    "use_pod_node_selector_admission_plugin": _switch("usePodNodeSelectorAdmissionPlugin"),
    "use_pod_security_policy_admission_plugin": _switch("usePodSecurityPolicyAdmissionPlugin", SETTING | SPARSE),
    "pod_security_policy": boolean(OPTIONAL | LOCAL, default=False),  # the older name of the one above
    "machine_networks": block_list(
        SETTING,
        wire="machineNetworks",
        fields={
            "cidr": string(SETTING),
            "gateway": string(SETTING),
            "dns_servers": string_set(SETTING, wire="dnsServers"),
        },
    ),
    "mla": block(
        SETTING,
        {"logging_enabled": _switch("loggingEnabled"), "monitoring_enabled": _switch("monitoringEnabled")},
        canonical=_switched_on,
    ),
    "opa_integration": block(
        SETTING,
        {
            "enabled": _switch("enabled"),
            "webhook_timeout_seconds": integer(
                SETTING, default=0, wire="webhookTimeoutSeconds", check=between(0), suppress=_is_default_timeout
            ),
        },
        wire="opaIntegration",
        canonical=_switched_on,
    ),
}
