"""State format 4, as Terraform and OpenTofu read and write it."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from berm.addresses import InstanceAddress, ResourceName, format_module
from berm.config import parse_module_instance, parse_provider_address
from berm.diagnostics import BermError, failure
from berm.state.cipher import Cipher
from berm.state.model import CheckResult, Slot, State, StoredObject, StoredOutput
from berm.values import Key, Path, dump_json, from_stored, load_json, to_plain, type_from_json, type_of, type_to_json
from berm.version import LANGUAGE_VERSION


class InstanceRecord(Struct, kw_only=True, omit_defaults=True):
    index_key: int | str | None = None
    status: Literal["", "tainted"] = ""
    deposed: str = ""
    provider: str = ""
    schema_version: int | None = None
    attributes: dict[str, Any] | None = None
    attributes_flat: dict[str, Any] | None = None
    sensitive_attributes: list[list[dict[str, Any]]] | None = None
    identity_schema_version: int | None = None
    identity: Any = None
    private: bytes = b""
    dependencies: tuple[str, ...] | None = None
    create_before_destroy: bool = False


class ResourceRecord(Struct, kw_only=True, omit_defaults=True):
    module: str = ""
    mode: Literal["managed", "data", "ephemeral"]
    type: str
    name: str
    provider: str = ""
    instances: list[InstanceRecord] | None = None


class OutputRecord(Struct, omit_defaults=True):
    value: Any
    type: Any
    sensitive: bool = False
    deprecated: str = ""


class StateRecord(Struct):
    version: int
    terraform_version: str = ""
    serial: int = 0
    lineage: str = ""
    outputs: dict[str, OutputRecord] | None = None
    resources: list[ResourceRecord] | None = None
    check_results: list[CheckResult] | None = None


def parse_state(document: bytes, name: str) -> State:
    return open_state(document, name, Cipher())[0]


def open_state(document: bytes, name: str, cipher: Cipher) -> tuple[State, bool]:
    """Also says whether its encryption is outdated. An empty document, as the peers leave behind, is no state."""
    try:
        plain, outdated = cipher.unseal(document)
        text = plain.removeprefix(BOM_UTF8)
        return from_record(_record(load_json(text))) if text and not text.isspace() else State(), outdated
    except (ValueError, KeyError, TypeError, RecursionError, BermError) as problem:
        detail = f"{name} cannot be read as state: {problem}. It has not been changed."
        raise failure("Failed to load state", detail) from None


def _record(data: Any) -> StateRecord:
    if not isinstance(data, dict):
        raise ValueError("it is not a JSON object")
    if data.get("version") == 3:
        from berm.state.format3 import upgrade

        data = upgrade(data)
    if data.get("version") != 4:
        raise ValueError(f"its format version is {data.get('version')}, and berm reads versions 3 and 4")
    return msgspec.convert(data, StateRecord)


def from_record(record: StateRecord) -> State:
    state = State(lineage=record.lineage, serial=record.serial, checks=record.check_results or [])
    for slot, stored in read_objects(record.resources or []):
        if slot in state.objects:
            raise ValueError(f"it holds {slot} twice")
        state.objects[slot] = stored
    for name, output in (record.outputs or {}).items():
        value = from_stored(output.value, type_from_json(output.type))
        state.outputs[name] = StoredOutput(value, output.sensitive, output.deprecated)
    return state


def read_objects(resources: Iterable[ResourceRecord]) -> Iterator[tuple[Slot, StoredObject]]:
    for resource in resources:
        if resource.mode == "ephemeral":
            continue
        module = parse_module_instance(resource.module) if resource.module else ()
        name = ResourceName(resource.mode, resource.type, resource.name)
        for instance in resource.instances or ():
            flat = instance.attributes is None and instance.attributes_flat is not None
            stored = StoredObject(
                provider=parse_provider_address(instance.provider or resource.provider),
                attributes=instance.attributes or instance.attributes_flat or {},
                flat=flat,
                schema_version=instance.schema_version or 0,
                sensitive=tuple([_read_path(path) for path in instance.sensitive_attributes or ()]),
                private=instance.private,
                dependencies=instance.dependencies or (),
                tainted=instance.status == "tainted",
                create_before_destroy=instance.create_before_destroy,
                identity=instance.identity,
                identity_schema_version=instance.identity_schema_version,
            )
            yield Slot(InstanceAddress(module, name, instance.index_key), instance.deposed), stored


def _read_path(steps: list[dict[str, Any]]) -> Path:
    path: list[str | int] = []
    for step in steps:
        key = step["value"] if step["type"] == "get_attr" else step["value"]["value"]
        if not isinstance(key, (str, int)):
            break  # an element of a set, so all of the set is sensitive
        path.append(Key(key) if step["type"] == "index" and isinstance(key, str) else key)
    return tuple(path)


def format_state(state: State) -> bytes:
    return dump_json(to_record(state), indent=2) + b"\n"


def to_record(state: State) -> StateRecord:
    outputs = {
        name: OutputRecord(to_plain(out.value), type_to_json(type_of(out.value)), out.sensitive, out.deprecated)
        for name, out in sorted(state.outputs.items())
    }
    resources = write_objects((slot, state.objects[slot]) for slot in state.slots())
    return StateRecord(4, LANGUAGE_VERSION, state.serial, state.lineage, outputs, resources, state.checks or None)


def write_objects(objects: Iterable[tuple[Slot, StoredObject]]) -> list[ResourceRecord]:
    """The objects of one resource must be next to each other."""
    records = []
    for (module, name), group in groupby(objects, lambda item: (item[0].address.module, item[0].address.resource)):
        members = list(group)
        # Only a provider with `for_each` is named per instance, and then the peers want one block behind them all.
        provider = members[0][1].provider
        keyed = any(stored.provider.key is not None for _, stored in members)
        instances = [
            _write_instance(slot, stored, str(structs.replace(provider, key=stored.provider.key)) if keyed else "")
            for slot, stored in members
        ]
        records.append(
            ResourceRecord(
                module=format_module(module),
                mode=name.mode,
                type=name.type,
                name=name.name,
                provider="" if keyed else str(provider),
                instances=instances,
            )
        )
    return records


def _write_instance(slot: Slot, stored: StoredObject, provider: str) -> InstanceRecord:
    return InstanceRecord(
        index_key=slot.address.key,
        status="tainted" if stored.tainted else "",
        deposed=slot.deposed,
        provider=provider,
        schema_version=stored.schema_version,
        attributes=None if stored.flat else stored.attributes,
        attributes_flat=stored.attributes if stored.flat else None,
        sensitive_attributes=[[_write_step(step) for step in path] for path in stored.sensitive],
        identity_schema_version=stored.identity_schema_version,
        identity=stored.identity,
        private=stored.private,
        dependencies=stored.dependencies or None,
        create_before_destroy=stored.create_before_destroy,
    )


def _write_step(step: str | int) -> dict[str, Any]:
    if isinstance(step, int):
        return {"type": "index", "value": {"value": step, "type": "number"}}
    if isinstance(step, Key):
        return {"type": "index", "value": {"value": str(step), "type": "string"}}
    return {"type": "get_attr", "value": step}
