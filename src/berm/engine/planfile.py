"""A saved plan: one JSON document with the configuration's text, the prior state and the changes."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec import Struct, structs

from berm.addresses import InstanceAddress, ModuleInstance, ModulePath
from berm.config.model import LoadedConfig
from berm.diagnostics import BermError, Source, failure
from berm.engine.plan import Change, OutputChange, Plan, PlanOptions, Schemas
from berm.state.document import StateRecord, from_record, to_record
from berm.state.model import CheckResult
from berm.values import (
    Keyed,
    List,
    Map,
    Marked,
    Null,
    Object,
    Path,
    Sequence,
    Set,
    Tuple,
    Unknown,
    Value,
    dump_json,
    format_number,
    load_json,
    make_set,
    parse_number,
    type_from_json,
    type_to_json,
)
from berm.version import __version__


class _Saved(Struct, kw_only=True):
    berm_plan: str  # the version that wrote it
    base: str
    workspace: str
    sandbox: bool
    errored: bool
    timestamp: str
    options: PlanOptions
    sources: dict[str, str]
    variables: dict[str, Any]
    prior_state: StateRecord
    changes: list[dict[str, Any]]
    drift: list[dict[str, Any]]
    outputs: dict[str, tuple[Any, Any, Any]]
    relevant: list[tuple[InstanceAddress, Path]]
    checks: list[CheckResult]
    modules: list[ModuleInstance]
    providers: dict[str, tuple[ModulePath, str]]


_SHARED = [name for name in _Saved.__struct_fields__ if name in Plan.__struct_fields__]


def format_plan(plan: Plan) -> bytes:
    fields: dict[str, Any] = {name: getattr(plan, name) for name in _SHARED} | {
        "berm_plan": __version__,
        "sources": {name: source.text for name, source in plan.config.sources.items()},
        "variables": {name: _pack(value) for name, value in plan.variables.items()},
        "prior_state": to_record(plan.prior_state),
        "changes": [_pack_change(change) for change in plan.changes],
        "drift": [_pack_change(change) for change in plan.drift],
        "outputs": {name: (out.action, _pack(out.before), _pack(out.after)) for name, out in plan.outputs.items()},
        "relevant": [(address, _plain_path(path)) for address, path in plan.relevant],
    }
    return dump_json(_Saved(**fields))


def is_plan(document: bytes) -> bool:
    """True for the peers' plans too, which are zip files."""
    return document.startswith((b'{"berm_plan":', b"PK"))


def parse_plan(
    document: bytes, name: str, load: Callable[[Mapping[str, Source], Mapping[str, Value], str], LoadedConfig]
) -> Plan:
    """`load` reads a configuration from sources, variables and a workspace name. The plan's schemas are left empty."""
    try:
        if not document.startswith(b'{"berm_plan":'):
            raise ValueError("another tool wrote it" if is_plan(document) else "it is not a saved plan")
        data = load_json(document)
        if data["berm_plan"] != __version__:
            raise ValueError(f"berm {data['berm_plan']} wrote it, and this is {__version__}")
        saved = msgspec.convert(data, _Saved)
        fields: dict[str, Any] = {name: getattr(saved, name) for name in _SHARED} | {
            "variables": {name: _unpack(value) for name, value in saved.variables.items()},
            "prior_state": from_record(saved.prior_state),
            "changes": [_unpack_change(change) for change in saved.changes],
            "drift": [_unpack_change(change) for change in saved.drift],
            "outputs": {
                name: OutputChange(act, _unpack(old), _unpack(new)) for name, (act, old, new) in saved.outputs.items()
            },
        }
    except (ValueError, KeyError, TypeError, BermError) as problem:
        raise failure(f'Failed to load "{name}" as a plan file', f"Make a new plan with berm: {problem}.") from None
    sources = {name: Source(name, text) for name, text in saved.sources.items()}
    return Plan(**fields, config=load(sources, fields["variables"], saved.workspace), schemas=Schemas())


def _plain_path(path: Path) -> Path:
    return tuple([step if isinstance(step, int) else str(step) for step in path])


def _pack_change(change: Change) -> dict[str, Any]:
    """Without the fields that have their defaults, which is most of them."""
    fields = structs.asdict(change) | {
        "before": _pack(change.before),
        "after": _pack(change.after),
        "replace_paths": tuple(map(_plain_path, change.replace_paths)),
    }
    return {name: item for name, item in fields.items() if item != _FIELDS[name].default}


_FIELDS = {field.name: field for field in structs.fields(Change)}


def _unpack_change(data: dict[str, Any]) -> Change:
    fields: dict[str, Any] = {
        name: _unpack(item) if name in ("before", "after") else msgspec.convert(item, _FIELDS[name].type)
        for name, item in data.items()
    }
    return Change(**fields)


def _pack(value: Value) -> Any:
    """Loses nothing that apply or a view needs. An object is a JSON object, and any other wrapper a tagged array."""
    if isinstance(value, Keyed):
        items = {key: _pack(item) for key, item in value.items()}
        return ["map", type_to_json(value.element_type), items] if isinstance(value, Map) else items
    if isinstance(value, Sequence):
        elements = [_pack(element) for element in value]
        if isinstance(value, (List, Set)):
            return ["list" if isinstance(value, List) else "set", type_to_json(value.element_type), elements]
        return ["tuple", elements]
    if isinstance(value, Marked):
        return ["marked", sorted(value.marks), _pack(value.value)]
    if isinstance(value, (Null, Unknown)):
        return ["null" if isinstance(value, Null) else "unknown", type_to_json(value.type)]
    return ["number", format_number(value)] if isinstance(value, float) else value


def _unpack(data: Any) -> Value:
    match data:
        case dict():
            return Object({key: _unpack(item) for key, item in data.items()})
        case ["null", type]:
            return Null(type_from_json(type))
        case ["unknown", type]:
            return Unknown(type_from_json(type))
        case ["map", type, dict() as items]:
            return Map({key: _unpack(item) for key, item in items.items()}, type_from_json(type))
        case ["list", type, elements]:
            return List(map(_unpack, elements), type_from_json(type))
        case ["set", type, elements]:
            return make_set(map(_unpack, elements), type_from_json(type))
        case ["tuple", elements]:
            return Tuple(map(_unpack, elements))
        case ["marked", marks, inner]:
            return Marked(_unpack(inner), frozenset(marks))
        case ["number", digits]:
            return parse_number(digits)
        case list() | None:
            raise ValueError("a value in it is damaged")
    value: Value = data
    return value
