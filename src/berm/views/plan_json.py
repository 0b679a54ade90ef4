"""A plan as `show -json` gives it."""

from typing import Any

from msgspec import structs

from berm.addresses import format_module
from berm.engine.plan import Change, DecodedState, OutputChange, Plan
from berm.state.model import StoredOutput
from berm.values import Null, Path, Unknown, Value, is_known, to_plain, unmark
from berm.version import LANGUAGE_VERSION
from berm.views.checks_json import checks_json
from berm.views.config_json import config_json
from berm.views.json_values import (
    identity_json,
    is_sensitive,
    known_part,
    present,
    sensitive_mask,
    typed_json,
    unknown_mask,
)
from berm.views.module_tree import ModuleTree
from berm.views.state_json import state_json
from berm.views.summary import reported_drift


def plan_json(plan: Plan, prior: DecodedState) -> dict[str, Any]:
    changes = [_resource_change(change) for change in plan.changes]
    prior_state = state_json(_with_known_outputs(prior, plan))
    relevant = sorted(plan.relevant, key=lambda entry: str(entry[0]))
    document = present(
        format_version="1.2",
        terraform_version=LANGUAGE_VERSION,
        variables={name: {"value": to_plain(value)} for name, value in sorted(plan.variables.items())},
        planned_values=_planned_values(plan, changes),
        resource_drift=[_resource_change(change) for change in reported_drift(plan)],
        resource_changes=changes,
        output_changes={name: _output_change(output) for name, output in sorted(plan.outputs.items())},
        prior_state="values" in prior_state and prior_state,
        configuration=config_json(plan.config.root, plan.schemas),
        relevant_attributes=[{"resource": str(address), "attribute": _steps(path)} for address, path in relevant],
        checks=checks_json(plan.checks),
        timestamp=plan.timestamp,
        berm=present(
            may_be_replaced=[str(change.slot) for change in plan.changes if change.tentative],
            losses=[{"address": str(each.slot), "detail": loss} for each in plan.changes for loss in each.losses],
        ),
    )
    return document | {"errored": plan.errored}


def _with_known_outputs(prior: DecodedState, plan: Plan) -> DecodedState:
    """The peers' `prior_state` has no checks, and already holds each new output that is known while planning."""
    outputs, declared = dict(prior.state.outputs), plan.config.root.module.outputs
    for name, change in plan.outputs.items() if plan.options.mode != "destroy" else ():
        if name not in declared or not is_known(change.after):
            continue
        if isinstance(unmark(change.after)[0], Null):
            outputs.pop(name, None)
        else:
            outputs[name] = StoredOutput(change.after, declared[name].sensitive, declared[name].deprecated)
    return structs.replace(prior, state=structs.replace(prior.state, outputs=outputs, checks=[]))


def _steps(path: Path) -> list[str | int]:
    return [step if isinstance(step, int) else str(step) for step in path]


def _planned_values(plan: Plan, changes: list[dict[str, Any]]) -> dict[str, Any]:
    resources = []
    for change, described in zip(plan.changes, changes, strict=True):
        if change.action != "delete" and not change.slot.deposed:
            address = change.slot.address
            resource = {
                **identity_json(address, change.provider),
                "schema_version": plan.schemas.of(change.provider, address).version,
                **present(values=described["change"].get("after")),
                "sensitive_values": described["change"]["after_sensitive"],
            }
            resources.append((address.module, resource))
    resources.sort(key=lambda entry: entry[1]["address"])
    outputs = {
        name: {"sensitive": is_sensitive(output), **(typed_json(output.after) if is_known(output.after) else {})}
        for name, output in sorted(plan.outputs.items())
        if output.action != "delete"
    }
    return {**present(outputs=outputs), "root_module": ModuleTree(resources).to_json()}


def _sides(action: str, before: Value, after: Value, all_known: Any) -> dict[str, Any]:
    sides = {"actions": [action] if action == "no-op" else action.split("-"), "before": to_plain(before)}
    if not isinstance(unmark(after)[0], Unknown):
        sides["after"] = known_part(after)
    return sides | {"after_unknown": all_known if is_known(after) else unknown_mask(after)}


def _resource_change(change: Change) -> dict[str, Any]:
    address = change.slot.address
    return {
        **identity_json(address, change.provider),
        **present(
            previous_address=change.moved_from and str(change.moved_from),
            module_address=format_module(address.module),
            deposed=change.slot.deposed,
        ),
        "change": {
            **_sides(change.action, change.before, change.after, all_known={}),
            "before_sensitive": sensitive_mask(change.before),
            "after_sensitive": sensitive_mask(change.after),
            **present(
                replace_paths=[_steps(path) for path in change.replace_paths],
                importing=change.import_id is not None and {"id": change.import_id},
                generated_config=change.generated_config,
            ),
        },
        **present(action_reason=change.reason),
    }


def _output_change(output: OutputChange) -> dict[str, Any]:
    sensitive = is_sensitive(output)
    sides = _sides(output.action, output.before, output.after, all_known=False)
    return sides | {"before_sensitive": sensitive, "after_sensitive": sensitive}
