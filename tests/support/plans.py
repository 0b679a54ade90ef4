"""Plans built from the JSON that `providers schema -json` and `show -json` print, with no engine involved."""

from berm.addresses import BUILTIN_PROVIDER, ProviderAddress
from berm.config import Config, LoadedConfig, Module, parse_instance_address
from berm.engine.plan import Change, Plan, PlanOptions, Schemas
from berm.schema import AttributeSchema, BlockSchema, Nested, Schema
from berm.state.model import Slot, State
from berm.values import SENSITIVE, UNKNOWN, convert, from_plain, mark_paths, type_from_json

PROVIDER = ProviderAddress(BUILTIN_PROVIDER)


def block_schema(data):
    def attribute(data):
        if nested := data.get("nested_type"):
            nested = Nested(nested["nesting_mode"], block_schema(nested))
        type = nested.type if nested else type_from_json(data["type"])
        return AttributeSchema(type, optional=True, nested=nested, write_only=data.get("write_only", False))

    return BlockSchema(
        {name: attribute(each) for name, each in data.get("attributes", {}).items()},
        {
            name: Nested(each["nesting_mode"], block_schema(each["block"]))
            for name, each in data.get("block_types", {}).items()
        },
    )


def members(data):
    return data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()


def with_unknowns(data, mask):
    if mask is True:
        return UNKNOWN
    for key, inner in members(mask):
        data[key] = with_unknowns(data.get(key) if isinstance(data, dict) else data[key], inner)
    return data


def true_paths(mask, path=()):
    return (
        [path] if mask is True else [each for key, inner in members(mask) for each in true_paths(inner, (*path, key))]
    )


def side(change, name, block):
    value = convert(from_plain(with_unknowns(change.get(name), change.get(f"{name}_unknown"))), block.type)
    return mark_paths(value, [(path, SENSITIVE) for path in true_paths(change.get(f"{name}_sensitive"))])


def plan_from_json(resource_changes, blocks):
    """`blocks` has the schema of each resource type."""
    plan = Plan(
        options=PlanOptions(),
        config=LoadedConfig(Config(module=Module(directory=".")), {}, []),
        schemas=Schemas(),
        variables={},
        timestamp="",
        prior_state=State(),
    )
    for entry in resource_changes:
        address, change = parse_instance_address(entry["address"]), entry["change"]
        block = block_schema(blocks[address.resource.type])
        plan.schemas.resources[PROVIDER.source, address.resource.mode, address.resource.type] = Schema(block)
        plan.changes.append(
            Change(
                slot=Slot(address, entry.get("deposed", "")),
                provider=PROVIDER,
                action="-".join(change["actions"]),
                before=side(change, "before", block),
                after=side(change, "after", block),
                reason=entry.get("action_reason", ""),
                replace_paths=tuple(map(tuple, change.get("replace_paths", ()))),
            )
        )
    return plan
