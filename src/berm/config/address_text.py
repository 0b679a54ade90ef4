"""Reading the addresses that command lines, state files and `moved`, `removed` and `import` blocks hold."""

from collections.abc import Sequence
from functools import cache

from berm.addresses import (
    InstanceAddress,
    InstanceKey,
    Mode,
    ModuleInstance,
    ProviderAddress,
    ResourceName,
    Target,
    module_path,
)
from berm.config.model import ImportAddress
from berm.config.provider_sources import LEGACY_NAMESPACE, implied_source, parse_provider_source
from berm.diagnostics import BermError, Range, Source, failure
from berm.hcl import Expression, Literal, Traversal, parse_traversal

# An attribute's name, or an index.
Parts = Sequence[str | Expression]
Calls = tuple[tuple[str, Expression | None], ...]

_PREFIXED_MODES: dict[str, Mode] = {"data": "data", "ephemeral": "ephemeral"}


def parse_target(text: str) -> Target:
    return target_of(_traversal(text))


def parse_instance_address(text: str) -> InstanceAddress:
    traversal = _traversal(text)
    return instance_of(resource_address(parts_of(traversal), traversal.range))


@cache
def parse_module_instance(text: str) -> ModuleInstance:
    if not text:
        return ()
    traversal = _traversal(text)
    calls, rest = _split_calls(parts_of(traversal), traversal.range)
    if rest:
        detail = 'A module address has only steps such as module.name or module.name["key"].'
        raise failure("Invalid module instance address", detail, traversal.range)
    return _module_instance(calls)


@cache
def parse_provider_address(text: str) -> ProviderAddress:
    """Addresses from before providers had namespaces get the default one."""
    traversal = _traversal(text)
    calls, rest = _split_calls(parts_of(traversal), traversal.range)
    source = None
    match rest[:2]:
        case ["provider", str(name)]:
            source = implied_source(name)
        case ["provider", Literal(value=str(written))]:
            source = parse_provider_source(written)
            source = implied_source(source.type) if source.namespace == LEGACY_NAMESPACE else source
    if source and not any(key for _, key in calls):
        module = module_path(_module_instance(calls))
        match rest[2:]:
            case []:
                return ProviderAddress(source, "", module)
            case [str(alias)]:
                return ProviderAddress(source, alias, module)
            case [str(alias), Expression() as key]:
                return ProviderAddress(source, alias, module, _key(key))
    detail = 'The form is provider["host/namespace/type"], with an optional module path before and alias after.'
    raise failure("Invalid provider configuration address", detail, traversal.range)


def parts_of(traversal: Traversal) -> list[str | Expression]:
    steps = [str(step.key) if step.is_attribute else Literal(step.range, step.key) for step in traversal.steps]
    return [traversal.root, *steps]


def target_of(traversal: Traversal) -> Target:
    parts = parts_of(traversal)
    calls, rest = _split_calls(parts, traversal.range)
    if not rest:
        return Target(_module_instance(calls))
    address = instance_of(resource_address(parts, traversal.range))
    return Target(address.module, address.resource, address.key)


def refuse_keys(target: Target, detail: str) -> None:
    if any(key is not None for _, key in target.module):
        raise failure("Module instance address with keys is not allowed", detail)
    if target.key is not None:
        raise failure("Resource instance address with keys is not allowed", detail)


def resource_address(parts: Parts, range: Range) -> ImportAddress:
    """A resource instance's address, with its keys left as expressions."""
    calls, rest = _split_calls(parts, range)
    mode: Mode = "managed"
    if rest and isinstance(rest[0], str) and rest[0] in _PREFIXED_MODES:
        mode, rest = _PREFIXED_MODES[rest[0]], rest[1:]
    match rest:
        case [str(type), str(name)]:
            return ImportAddress(calls, ResourceName(mode, type, name), None, range)
        case [str(type), str(name), Expression() as key]:
            return ImportAddress(calls, ResourceName(mode, type, name), key, range)
        case [str(), str(), *_]:
            detail = "Only an instance key in square brackets may follow the resource's name."
        case _:
            detail = "A resource's address needs its type and its name, as in openstack_compute_instance_v2.web."
    raise failure("Invalid address", detail, range)


def instance_of(address: ImportAddress) -> InstanceAddress:
    """Raises `BermError` unless every key is a literal string or whole number."""
    return InstanceAddress(_module_instance(address.module), address.resource, _key(address.key))


def _traversal(text: str) -> Traversal:
    try:
        return parse_traversal(Source("<address>", text))
    except BermError as problem:
        hint = " A key in brackets needs its quotes, which a shell removes unless you write 'a.b[\"key\"]'."
        detail = f"{text!r} is not an address.{hint if '[' in text and chr(34) not in text else ''}"
        raise failure("Invalid address", detail, problem.diagnostics[0].range) from None


def _split_calls(parts: Parts, range: Range) -> tuple[Calls, Parts]:
    calls: list[tuple[str, Expression | None]] = []
    while parts and parts[0] == "module":
        match parts[1:3]:
            case [str(name), Expression() as key]:
                calls.append((name, key))
                parts = parts[3:]
            case [str(name), *_]:
                calls.append((name, None))
                parts = parts[2:]
            case _:
                raise failure("Invalid address operator", 'A module\'s name must follow "module.".', range)
    return tuple(calls), parts


def _module_instance(calls: Calls) -> ModuleInstance:
    return tuple([(name, _key(key)) for name, key in calls])


def _key(key: Expression | None) -> InstanceKey:
    if key is None:
        return None
    if isinstance(key, Literal) and isinstance(key.value, (str, int)) and not isinstance(key.value, bool):
        return key.value
    raise failure("Invalid address", "An instance key is a string or a whole number.", key.range)
