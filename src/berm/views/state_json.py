"""State as `show -json` and `output -json` give it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from berm.state.model import Slot, StoredOutput
from berm.values import to_plain
from berm.version import LANGUAGE_VERSION
from berm.views.json_values import identity_json, output_json, present, sensitive_mask
from berm.views.module_tree import ModuleTree

if TYPE_CHECKING:
    from berm.engine.plan import DecodedState


def state_json(decoded: DecodedState) -> dict[str, Any]:
    from berm.views.checks_json import checks_json

    state = decoded.state
    if not decoded.values and not state.outputs:
        return {"format_version": "1.0"}
    tree = ModuleTree((slot.address.module, _object(decoded, slot)) for slot in decoded.values)
    return present(
        format_version="1.0",
        terraform_version=LANGUAGE_VERSION,
        values={**present(outputs=outputs_json(state.outputs)), "root_module": tree.to_json()},
        checks=checks_json(state.checks),
    )


def outputs_json(outputs: dict[str, StoredOutput]) -> dict[str, Any]:
    return {name: output_json(output) for name, output in sorted(outputs.items())}


def _object(decoded: DecodedState, slot: Slot) -> dict[str, Any]:
    stored, value = decoded.state.objects[slot], decoded.values[slot]
    return {
        **identity_json(slot.address, stored.provider),
        "schema_version": decoded.schemas.of(stored.provider, slot.address).version,
        "values": to_plain(value),
        "sensitive_values": sensitive_mask(value),
        **present(depends_on=list(stored.dependencies), tainted=stored.tainted, deposed_key=slot.deposed),
    }
