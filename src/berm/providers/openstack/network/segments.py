"""The segments of a routed provider network."""

from datetime import datetime

from berm.provider import checks
from berm.provider.fields import COMPUTED, DEFAULTED, OPTIONAL, REPLACE, REQUIRED, UNSENT, Data, Fields, integer, string
from berm.provider.proofs import Marker
from berm.provider.rules import fixed
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.network.base import NeutronResource
from berm.providers.openstack.network.common import HISTORY
from berm.providers.openstack.preflight.catalogs import NETWORK
from berm.providers.openstack.rest import REGION
from berm.providers.openstack.search import Search

SEGMENTS = Kind("network", "segments", "segment")

_TYPE: Data = {
    "check": checks.one_of("vlan", "vxlan", "flat", "gre", "geneve", "local", ignore_case=True),
    "canonical": str.lower,
    "encode": str.lower,
}
# The Go provider stores these two times in Go's own notation.
_TIMES: Fields = dict.fromkeys(
    ("created_at", "updated_at"),
    string(COMPUTED, decode=lambda time: f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M:%S} +0000 UTC"),
)


class Segment(NeutronResource):
    """One layer-2 segment of a network."""

    noun = "segment"
    kind = SEGMENTS
    proof = Marker("description")
    review = (NETWORK.id_in("network_id"), fixed("segmentation_id"))
    fields = {
        **HISTORY,
        **_TIMES,
        "region": REGION,
        "name": string(),
        "description": string(),
        "network_id": string(REQUIRED | REPLACE),
        "network_type": string(REQUIRED | REPLACE, **_TYPE),
        "physical_network": string(OPTIONAL | REPLACE),
        "segmentation_id": integer(DEFAULTED),
    }


class SegmentSearch(Search):
    """Finds a segment of a network."""

    noun = "segment"
    kind = SEGMENTS
    fields = {
        **_TIMES,
        **dict.fromkeys(("name", "description", "network_id", "physical_network"), string(DEFAULTED)),
        "region": REGION,
        "segment_id": string(DEFAULTED, wire="id"),
        "network_type": string(DEFAULTED, **_TYPE),
        "segmentation_id": integer(DEFAULTED),
        "revision_number": integer(DEFAULTED | UNSENT),
    }
