"""Orders for keys that Barbican generates."""

from berm.provider import checks
from berm.provider.fields import COMPUTED, OPTIONAL, REPLACE, REQUIRED, block, integer, string
from berm.providers.openstack.key_manager import barbican
from berm.providers.openstack.rest import REGION

_SHOWN = ("order_ref", "secret_ref", "container_ref", "creator_id", "status", "sub_status", "sub_status_message")


class Order(barbican.BarbicanResource):
    """Has Barbican generate a key or a key pair. The secrets outlast the order."""

    noun = "key order"
    kind = barbican.ORDERS
    timeouts = {"create": 1800, "delete": 1800}
    fields = {
        "region": REGION,
        "type": string(REQUIRED | REPLACE, check=checks.one_of("asymmetric", "key")),
        "meta": block(
            REQUIRED | REPLACE,
            {
                "algorithm": string(REQUIRED | REPLACE),
                "bit_length": integer(REQUIRED | REPLACE),
                **dict.fromkeys(("name", "mode"), string(OPTIONAL | REPLACE)),
                "expiration": barbican.EXPIRATION,
                "payload_content_type": string(OPTIONAL | REPLACE, check=barbican.CONTENT_TYPE_CHECK),
            },
        ),
        **dict.fromkeys(_SHOWN, string(COMPUTED)),
        **{name: barbican.time_at(name) for name in ("created", "updated")},
    }
