"""Quality-of-service policies and their rules."""

from berm.provider import checks
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SPARSE,
    UNSENT,
    Data,
    Fields,
    boolean,
    integer,
    string,
)
from berm.provider.proofs import Marker, UniqueKey
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Collection, Kind
from berm.providers.openstack.network.base import NeutronResource
from berm.providers.openstack.network.common import HISTORY, IN_PROJECT, SEARCHED_TAGS
from berm.providers.openstack.preflight.catalogs import Catalog
from berm.providers.openstack.rest import REGION, TAGS, TEN_MINUTES, VALUE_SPECS, PlainResource
from berm.providers.openstack.search import Search, matches

POLICIES = Kind("network", "policies", "policy", list_key="policies", parent=("qos",))

_POLICY = Catalog(POLICIES, "QoS policy", ("networking_qos_policy_v2",), ("networking_rbac_policy_v2",))
_IN_POLICY: Fields = {"region": REGION, "qos_policy_id": string(REQUIRED | REPLACE | LOCAL)}
_DIRECTION = string(default="egress", check=checks.one_of("egress", "ingress"))
_RATE = checks.between(0)
_DSCP_MARKS = (0, *range(8, 41, 2), 44, 46, 48, 56)
_SOUGHT = DEFAULTED | UNSENT


def _rules(type: str) -> Kind:
    return Kind("network", f"{type}_rules", f"{type}_rule")


def _of_policy(op: Op, rules: Kind) -> Collection:
    return op.api[rules.under(*POLICIES.parent, POLICIES.path, op["qos_policy_id"])]


class Policy(NeutronResource):
    """A set of quality-of-service rules for ports, networks and floating IPs."""

    noun = "QoS policy"
    kind = POLICIES
    proof = Marker("description")
    timeouts = TEN_MINUTES
    fields = {
        **IN_PROJECT,
        **TAGS,
        **HISTORY,
        "name": string(),
        "description": string(),
        "is_default": boolean(OPTIONAL | SPARSE),
        "shared": boolean(OPTIONAL | SPARSE),
        "value_specs": VALUE_SPECS,
    }


class PolicySearch(Search):
    """Finds a quality-of-service policy."""

    noun = "QoS policy"
    kind = POLICIES
    fields = {
        **IN_PROJECT,
        **SEARCHED_TAGS,
        **HISTORY,
        "name": string(DEFAULTED),
        "description": string(DEFAULTED),
        "is_default": boolean(_SOUGHT),
        "shared": boolean(DEFAULTED),
    }


class _Rule(PlainResource):
    proof = UniqueKey()  # a policy has one rule of a type for each direction
    id_form = "{qos_policy_id}/{rule_id}"
    timeouts = TEN_MINUTES
    review = (_POLICY.id_in("qos_policy_id"),)

    def objects(self, op: Op) -> Collection:
        return _of_policy(op, self.kind)

    def key(self, op: Op) -> str:
        return str(op["id"].partition("/")[2])

    def take(self, op: Op, body: Data) -> None:
        op["id"] = f"{op['qos_policy_id']}/{body['id']}"

    async def candidates(self, op: Op) -> list[Data]:
        return [rule for rule in await self.objects(op).search() if matches(op, rule)]

    async def read(self, op: Op) -> bool:
        """Policies show their rules, so one list of policies serves them all."""
        policy = await op.api[POLICIES].get(op["qos_policy_id"]) or {}
        for rule in policy.get("rules") or ():
            if rule["id"] == self.key(op) and f"{rule['type']}_rule" == self.kind.key:
                op.absorb(rule)
                return True
        return await super().read(op)


class _RuleSearch(Search):
    async def listing(self, op: Op) -> list[Data]:
        return await _of_policy(op, self.kind).search()

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        op["id"] = f"{op['qos_policy_id']}/{body['id']}"


class BandwidthLimit(_Rule):
    """The most bandwidth that a policy allows."""

    noun = "bandwidth limit rule"
    kind = _rules("bandwidth_limit")
    fields = {
        **_IN_POLICY,
        "max_kbps": integer(REQUIRED, check=_RATE),
        "max_burst_kbps": integer(check=_RATE),
        "direction": _DIRECTION,
    }


class BandwidthLimitSearch(_RuleSearch):
    """Finds a bandwidth limit rule of a policy."""

    noun = BandwidthLimit.noun
    kind = BandwidthLimit.kind
    fields = {
        **_IN_POLICY,
        "max_kbps": integer(_SOUGHT),
        "max_burst_kbps": integer(_SOUGHT),
        "direction": string(COMPUTED),
    }


class MinimumBandwidth(_Rule):
    """The bandwidth that a policy guarantees."""

    noun = "minimum bandwidth rule"
    kind = _rules("minimum_bandwidth")
    fields = {**_IN_POLICY, "min_kbps": integer(REQUIRED, check=_RATE), "direction": _DIRECTION}


class MinimumBandwidthSearch(_RuleSearch):
    """Finds a minimum bandwidth rule of a policy."""

    noun = MinimumBandwidth.noun
    kind = MinimumBandwidth.kind
    fields = {**_IN_POLICY, "min_kbps": integer(_SOUGHT), "direction": string(_SOUGHT)}


class DscpMarking(_Rule):
    """The DSCP mark that a policy puts on packets."""

    noun = "DSCP marking rule"
    kind = _rules("dscp_marking")
    fields = {**_IN_POLICY, "dscp_mark": integer(REQUIRED, check=checks.one_of(*_DSCP_MARKS))}


class DscpMarkingSearch(_RuleSearch):
    """Finds the DSCP marking rule of a policy."""

    noun = DscpMarking.noun
    kind = DscpMarking.kind
    fields = {**_IN_POLICY, "dscp_mark": integer(_SOUGHT)}
