"""A node deployment's `spec` block."""

from berm.provider.checks import between, duration, one_of
from berm.provider.fields import (
    LOCAL,
    OPTIONAL,
    REQUIRED,
    SPARSE,
    Field,
    Fields,
    block,
    block_list,
    boolean,
    integer,
    string,
    string_list,
    string_map,
)
from berm.providers.kubermatic.base import KKP_CHOOSES, SETTING, not_empty
from berm.providers.kubermatic.versions import version

_RESERVED_PREFIXES = ("system/", "kubernetes.io/")
_ADDED_TAGS = ("kubernetes-cluster", "KubernetesCluster", "system-cluster", "system-project")


def _users_map(added: tuple[str, ...] = ()) -> Field:
    """Leaves out what KKP puts in."""

    def own(labels: dict[str, str]) -> dict[str, str]:
        return {k: v for k, v in labels.items() if not k.startswith(_RESERVED_PREFIXES) and k not in added}

    return string_map(KKP_CHOOSES, check=_unreserved, canonical=own, encode=own, decode=own)


def _unreserved(labels: dict[str, str]) -> str | None:
    reserved = any(key.startswith(_RESERVED_PREFIXES) for key in labels)
    return 'must have no key that starts with "system/" or "kubernetes.io/", which KKP reserves.' if reserved else None


def _system(**switches: str) -> Field:
    return block(SETTING, {name: boolean(SETTING, default=False, wire=wire) for name, wire in switches.items()})


def _duration(wire: str) -> Field:
    return string(SETTING, wire=wire, check=lambda text: text and duration(text))


_TAGS = _users_map(_ADDED_TAGS)
_UPGRADING = _system(dist_upgrade_on_boot="distUpgradeOnBoot")

_OPENSTACK: Fields = {
    "flavor": string(REQUIRED, check=not_empty),
    "image": string(REQUIRED, check=not_empty),
    "disk_size": integer(SETTING, wire="diskSize", check=between(1)),
    "availability_zone": string(KKP_CHOOSES, wire="availabilityZone"),
    "use_floating_ip": boolean(KKP_CHOOSES, wire="useFloatingIP"),
    "instance_ready_check_period": _duration("instanceReadyCheckPeriod"),
    "instance_ready_check_timeout": _duration("instanceReadyCheckTimeout"),
    "tags": _TAGS,
}
_AWS: Fields = {
    "instance_type": string(REQUIRED, wire="instanceType", check=not_empty),
    "disk_size": integer(REQUIRED, wire="diskSize", check=between(1)),
    "volume_type": string(REQUIRED, wire="volumeType", check=not_empty),
    "availability_zone": string(REQUIRED, wire="availabilityZone"),
    "subnet_id": string(REQUIRED, wire="subnetID"),
    "ami": string(KKP_CHOOSES),
    "assign_public_ip": boolean(default=True, wire="assignPublicIP"),
    "tags": _TAGS,
}
_AZURE: Fields = {
    "size": string(REQUIRED, check=not_empty),
    "image_id": string(SETTING, wire="imageID"),
    "assign_public_ip": boolean(SETTING, default=False, wire="assignPublicIP"),
    "disk_size_gb": integer(SETTING, default=0, wire="dataDiskSize", check=between(0)),
    "os_disk_size_gb": integer(SETTING, default=0, wire="osDiskSize", check=between(0)),
    "zones": string_list(KKP_CHOOSES),
    "tags": _TAGS,
}
_TEMPLATE: Fields = {
    "cloud": block(
        REQUIRED,
        {
            "openstack": block(SETTING, _OPENSTACK),
            "aws": block(SETTING, _AWS),
            "azure": block(SETTING, _AZURE),
            "bringyourown": string_map(
                OPTIONAL | LOCAL, check=lambda _: "cannot be used: such a cluster's nodes are joined with kubeadm."
            ),
        },
    ),
    "operating_system": block(
        REQUIRED,
        {
            "ubuntu": _UPGRADING,
            "flatcar": _system(disable_auto_update="disableAutoUpdate"),
            "rockylinux": _UPGRADING,
            "rhel": _UPGRADING,
            "amzn2": _UPGRADING,
            "centos": _UPGRADING,  # KKP has dropped it, so it serves only nodes that already run it
        },
        wire="operatingSystem",
    ),
    "labels": _users_map(),
    "taints": block_list(
        SETTING,
        fields={
            "key": string(REQUIRED, check=not_empty),
            "value": string(REQUIRED, check=not_empty),
            "effect": string(REQUIRED, check=one_of("NoSchedule", "PreferNoSchedule", "NoExecute")),
        },
    ),
    "versions": block(KKP_CHOOSES, {"kubelet": version(KKP_CHOOSES)}),
}

# The API requires `replicas` and `versions`, also when they are empty.
SPEC: Fields = {
    "replicas": integer(default=1, check=between(0, 2**31 - 1)),
    "dynamic_config": boolean(SETTING | SPARSE, default=False, wire="dynamicConfig"),
    "template": block(REQUIRED, _TEMPLATE, encode=lambda bodies: {"versions": {}} | bodies[0]),
}


def spec(flags: int) -> Field:
    return block(flags, SPEC, encode=lambda bodies: {"replicas": 0} | bodies[0])
