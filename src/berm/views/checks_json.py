"""The `checks` of a JSON plan or state."""

from typing import Any

from berm.addresses import format_module
from berm.config import parse_instance_address
from berm.state.model import CheckedObject, CheckResult
from berm.views.json_values import present


def checks_json(results: list[CheckResult]) -> list[dict[str, Any]]:
    return [
        present(
            address=_block_address(result),
            status=result.status,
            instances=[_instance(each) for each in sorted(result.objects or (), key=lambda each: each.object_addr)],
        )
        for result in sorted(results, key=lambda result: result.config_addr)
    ]


def _block_address(result: CheckResult) -> dict[str, Any]:
    address = parse_instance_address(result.config_addr)  # `output.name` and the like have a resource's form
    is_resource = result.object_kind == "resource"
    return present(
        kind="output_value" if result.object_kind == "output" else result.object_kind,
        mode=is_resource and address.resource.mode,
        module=format_module(address.module),
        name=address.resource.name,
        to_display=result.config_addr,
        type=is_resource and address.resource.type,
    )


def _instance(checked: CheckedObject) -> dict[str, Any]:
    address = parse_instance_address(checked.object_addr)
    key = {} if address.key is None else {"instance_key": address.key}
    return present(
        address=key | present(module=format_module(address.module), to_display=checked.object_addr),
        status=checked.status,
        problems=[{"message": message} for message in sorted(checked.failure_messages)],
    )
