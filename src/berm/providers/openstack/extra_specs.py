"""The extra specs of flavors and volume types."""

from berm.provider.errors import unless_missing
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind


async def write_extra_specs(op: Op, kind: Kind, path: str, present: Data) -> None:
    """A key that stays is never absent in between, since the scheduler may be reading it."""
    wanted = op["extra_specs"] or {}
    if changed := {key: value for key, value in wanted.items() if present.get(key) != value}:
        await op.api[kind].write("POST", op["id"], path, body={"extra_specs": changed})
    for key in sorted(present.keys() - wanted.keys()):
        await unless_missing(op.api[kind].write("DELETE", op["id"], path, key))
