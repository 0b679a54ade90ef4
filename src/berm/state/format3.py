"""State format 3, which Terraform 0.7 to 0.11 wrote. berm reads it, and saves format 4."""

import base64
import re
from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Struct

from berm.hcl import is_identifier
from berm.values import (
    DYNAMIC,
    CollectionType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
    dump_json,
    from_plain,
    list_of,
    map_of,
    type_of,
    type_to_json,
)

_UNKNOWN = "74D93920-ED26-11E3-AC10-0800200C9A66"  # what a failed apply left for "computed"
_MAX_OMITTED = 1000  # an element with nothing set leaves no key, but a count far above the keys is damage
_KEY = re.compile(r"(?:(data)\.)?([^.]+)\.([^.]+)(?:\.([0-9]+))?")
_PROVIDER = re.compile(r"((?:module\.[^.]+\.)*)provider\.(.+)")


def valid_name(name: str) -> str:
    """0.11 let a name start with a digit or a dash. `berm upgrade` renames alike, so no object loses its block."""
    return f"_{name}" if not is_identifier(name) and is_identifier(f"_{name}") else name


def _valid_address(address: str) -> str:
    return ".".join(map(valid_name, address.split(".")))


class _Object(Struct):
    id: str = ""
    attributes: dict[str, str] | None = None
    meta: dict[str, Any] | None = None
    tainted: bool = False


class _Instance(Struct):
    depends_on: list[str] | None = None
    primary: _Object | None = None
    deposed: list[_Object | None] | None = None
    provider: str = ""


class _Output(Struct):
    value: Any = None
    sensitive: bool = False


class _Module(Struct):
    path: list[str]
    outputs: dict[str, _Output] | None = None
    resources: dict[str, _Instance] | None = None

    @property
    def prefix(self) -> str:
        return "".join(f"module.{valid_name(name)}." for name in self.path[1:])


class _State(Struct):
    modules: list[_Module]
    serial: int = 0
    lineage: str = ""


def upgrade(data: dict[str, Any]) -> dict[str, Any]:
    """Raises `ValueError` for a malformed document."""
    state = msgspec.convert(data, _State)
    if state.serial < 0:
        raise ValueError("its serial is negative")
    for module in state.modules:
        if module.path[:1] != ["root"] or not all(is_identifier(valid_name(name)) for name in module.path):
            raise ValueError(f"{'.'.join(module.path)!r} is not a module path")
    graph = _Dependencies(state.modules)
    return {
        "version": 4,
        "serial": state.serial,
        "lineage": state.lineage,
        "outputs": {
            valid_name(name): {"value": output.value, "type": _output_type(output.value), "sensitive": output.sensitive}
            for module in state.modules
            if not module.prefix
            for name, output in (module.outputs or {}).items()
        },
        "resources": [
            _resource(module, key, instance, graph)
            for module in state.modules
            for key, instance in (module.resources or {}).items()
        ],
    }


def _split(key: str) -> tuple[str, str, str, int | None]:
    """The mode, type, name and index in such as "data.type.name.0"."""
    if not (match := _KEY.fullmatch(key)):
        raise ValueError(f"{key!r} is not a resource address")
    return match[1] or "managed", match[2], valid_name(match[3]), int(match[4]) if match[4] else None


def _block(key: str) -> str:
    mode, type, name, _ = _split(key)
    return f"{'data.' * (mode == 'data')}{type}.{name}"


def _resource(module: _Module, key: str, instance: _Instance, graph: "_Dependencies") -> dict[str, Any]:
    """One record per instance; reading merges those of a resource."""
    mode, type, name, index = _split(key)
    objects = {"": instance.primary} | {f"{n:08x}": old for n, old in enumerate(instance.deposed or (), 1)}
    shared = {"index_key": index, "dependencies": graph.of(module.prefix + _block(key))}
    return {
        "module": module.prefix.removesuffix("."),
        "mode": mode,
        "type": type,
        "name": name,
        "provider": _provider(module, instance.provider or type.partition("_")[0]),
        "instances": [{**shared, "deposed": deposed, **_object(old)} for deposed, old in objects.items() if old],
    }


def _provider(module: _Module, written: str) -> str:
    """Before 0.11, the name was relative to the resource's module."""
    match = _PROVIDER.fullmatch(_valid_address(written))
    prefix, name = match.groups() if match else (module.prefix, _valid_address(written))
    if name.count(".") > 1 or not all(map(is_identifier, name.split("."))):
        raise ValueError(f"{written!r} is not a provider's name")
    return f"{prefix}provider.{name}"


def _object(old: _Object) -> dict[str, Any]:
    attributes, private = dict(old.attributes or {}), dict(old.meta or {})
    if old.id and not attributes.get("id"):
        attributes["id"] = old.id
    versioned = re.fullmatch("[0-9]+", str(private.get("schema_version")))
    version = int(private.pop("schema_version")) if versioned else 0
    return {
        "status": "tainted" if old.tainted else "",
        "schema_version": version,
        "attributes_flat": attributes,
        "private": base64.b64encode(dump_json(private)).decode() if private else "",
    }


class _Dependencies:
    """Format 3 names a resource's direct dependencies within its module; format 4 all of them, from the root."""

    def __init__(self, modules: list[_Module]) -> None:
        self._direct: dict[str, set[str]] = defaultdict(set)
        self._members: dict[str, set[str]] = defaultdict(set)  # the resources of each module, at any depth
        self._closed: dict[str, list[str]] = {}
        for module in modules:
            for key, instance in (module.resources or {}).items():
                address = module.prefix + _block(key)
                self._direct[address].update(module.prefix + _valid_address(name) for name in instance.depends_on or ())
                for depth in range(2, len(module.path) + 1):
                    self._members[".".join(f"module.{valid_name(name)}" for name in module.path[1:depth])].add(address)
        self._direct = {
            address: {found for name in names for found in self._resolve(name)}
            for address, names in self._direct.items()
        }

    def _resolve(self, name: str) -> set[str]:
        """A name may end in an index, a `*` or a module's output. A variable or a local names no resource."""
        for candidate in (name, name.rpartition(".")[0]):
            if candidate in self._direct:
                return {candidate}
            if candidate in self._members:
                return self._members[candidate]
        return set()

    def of(self, address: str) -> list[str]:
        if address not in self._closed:
            found, pending = {address}, [address]
            while pending:
                new = self._direct[pending.pop()] - found
                found |= new
                pending += new
            self._closed[address] = sorted(found - {address})
        return self._closed[address]


def _output_type(value: Any) -> Any:
    return type_to_json(_as_collection(type_of(from_plain(value))))


def _as_collection(type: Type) -> Type:
    """Outputs could only be lists and maps, so that is what uniform tuples and objects were."""
    if isinstance(type, TupleType) and len(set(type.elements)) == 1:
        return list_of(_as_collection(type.elements[0]))
    if isinstance(type, ObjectType) and len(members := set(type.attributes.values())) == 1:
        return map_of(_as_collection(members.pop()))
    return type


def unflatten(flat: dict[str, Any], type: ObjectType) -> dict[str, Any]:
    """From such as {"tags.#": "1", "tags.4711": "a"} to {"tags": ["a"]}. What the type lacks is dropped."""
    groups = _by_first_step(flat)
    return {name: _read(groups[name], member) for name, member in type.attributes.items() if name in groups}


def _by_first_step(flat: dict[str, Any]) -> dict[str, dict[str, Any]]:
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in flat.items():
        first, _, rest = key.partition(".")
        groups[first][rest] = value
    return groups


def _read(flat: dict[str, Any], type: Type) -> Any:
    """The keys are relative to the value, so a primitive is under the empty one."""
    if isinstance(type, ObjectType):
        return unflatten(flat, type)
    if not isinstance(type, (CollectionType, TupleType)):
        text = flat.get("")
        if text is None or text == _UNKNOWN or (text == "" and type.kind in ("number", "bool")):
            return None
        return {"value": text, "type": "string"} if type is DYNAMIC else text
    count = flat.get("%", flat.get("#"))
    if count is None or count == _UNKNOWN:
        return None
    if not re.fullmatch("[0-9]+", str(count)):
        raise ValueError("the length of a collection is not a number")
    # An emptied collection sometimes kept its old elements.
    members = {key: value for key, value in flat.items() if key not in ("#", "%") and int(count)}
    if isinstance(type, MapType) and not isinstance(type.element, (CollectionType, ObjectType, TupleType)):
        return {key: _read({"": value}, type.element) for key, value in members.items()}  # keys may hold dots
    groups = _by_first_step(members)
    if isinstance(type, TupleType):
        return [_read(groups[str(index)], element) for index, element in enumerate(type.elements)]
    if isinstance(type, MapType):
        return {key: _read(group, type.element) for key, group in groups.items()}
    if int(count) > len(groups) + _MAX_OMITTED:
        raise ValueError(f"a collection claims {count} elements, and has {len(groups)}")
    indexes = list(map(str, range(int(count))))
    # A set's keys are hashes. So are a list's, if its provider has since turned a set into it.
    hashed = groups and (isinstance(type, SetType) or groups.keys().isdisjoint(indexes))
    return [_read(groups[key], type.element) for key in (list(groups) if hashed else indexes)]
