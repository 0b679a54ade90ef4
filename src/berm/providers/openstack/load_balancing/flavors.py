"""The flavors of load balancers, and the profiles behind them."""

import json
from collections.abc import Iterable

from berm.diagnostics import Diagnostic
from berm.provider import checks
from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, REPLACE, REQUIRED, UNSENT, Data, boolean, string
from berm.provider.proofs import NoProof, UniqueKey
from berm.provider.rules import holds
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.load_balancing.kinds import FLAVOR_PROFILE, FLAVOR_PROFILES, FLAVORS
from berm.providers.openstack.load_balancing.parts import TIMEOUTS
from berm.providers.openstack.rest import REGION, PlainResource
from berm.providers.openstack.search import Search


def _compact(text: str) -> str:
    try:
        return json.dumps(json.loads(text), separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    except ValueError:
        return text


class _Offering(PlainResource):
    timeouts = TIMEOUTS

    async def delete(self, op: Op) -> None:
        await self.objects(op).delete(op["id"])


class Flavor(_Offering):
    """A named kind of load balancer that users can choose."""

    noun = "load balancer flavor"
    kind = FLAVORS
    proof = UniqueKey()
    fields = {
        "region": REGION,
        "name": string(REQUIRED),
        "description": string(),
        "flavor_profile_id": string(REQUIRED | REPLACE),
        "enabled": boolean(DEFAULTED),
    }
    review = (FLAVOR_PROFILE.id_in("flavor_profile_id"), holds("load balancer flavor name", "name"))


class FlavorProfile(_Offering):
    """The settings that a flavor hands to one of Octavia's providers."""

    noun = "flavor profile"
    kind = FLAVOR_PROFILES
    proof = NoProof()
    fields = {
        "region": REGION,
        "name": string(REQUIRED),
        "provider_name": string(REQUIRED),
        "flavor_data": string(REQUIRED, check=checks.json_object, stored=_compact, canonical=_compact),
    }


class FlavorSearch(Search):
    """Finds a load balancer flavor by its ID or name."""

    noun = "load balancer flavor"
    kind = FLAVORS
    fields = {
        "region": string(DEFAULTED | LOCAL),
        "flavor_id": string(DEFAULTED | REPLACE | UNSENT, wire="id"),
        "name": string(DEFAULTED | REPLACE | UNSENT),
        "description": string(COMPUTED),
        "enabled": boolean(COMPUTED),
        "flavor_profile_id": string(COMPUTED),
    }

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        return checks.exactly_one(config, "flavor_id", "name")


class FlavorProfileSearch(Search):
    """Finds a flavor profile."""

    noun = "flavor profile"
    kind = FLAVOR_PROFILES
    fields = {
        "region": string(DEFAULTED | LOCAL),
        "flavorprofile_id": string(DEFAULTED | UNSENT, wire="id", conflicts_with=("name", "provider_name")),
        **dict.fromkeys(("name", "provider_name"), string(DEFAULTED | UNSENT, conflicts_with=("flavorprofile_id",))),
        "flavor_data": string(COMPUTED),
    }
