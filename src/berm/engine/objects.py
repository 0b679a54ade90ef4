"""Objects on their way between state, providers and expressions."""

from collections.abc import Callable

from msgspec import Struct, structs

from berm.addresses import ProviderSource, ResourceName
from berm.diagnostics import failure
from berm.engine.plan import DecodedState, Schemas
from berm.engine.runtime import ProviderPool
from berm.provider import Instance, Provider
from berm.provider.notes import is_unfinished
from berm.provider.protocol import FlatUpgrader
from berm.schema import Schema, sensitive_paths, without_write_only
from berm.state.model import Slot, State, StoredObject
from berm.values import (
    SENSITIVE,
    Keyed,
    List,
    Map,
    MarkedPaths,
    Null,
    Object,
    Sequence,
    Set,
    Tuple,
    Unknown,
    Value,
    from_stored,
    is_known,
    make_set,
    mark_paths,
    to_stored,
    type_of,
    unmark_paths,
)


class Known(Struct, frozen=True):
    """An object that exists, in each of its forms."""

    stored: StoredObject
    instance: Instance  # for its provider
    value: Value  # marked, for expressions and plans


def with_marks(value: Object, marks: MarkedPaths, schema: Schema) -> Value:
    marks = marks + sensitive_paths(schema.block, value)
    return mark_paths(value, marks) if marks else value


def is_pending(stored: StoredObject) -> bool:
    """Whether this only stands for a create that was sent, and that may or may not have made something."""
    return not stored.attributes.get("id") and is_unfinished(stored.private)


def stored_marks(stored: StoredObject) -> MarkedPaths:
    return [(path, SENSITIVE) for path in stored.sensitive]


async def recall(slot: Slot, stored: StoredObject, schema: Schema, provider: Provider) -> Known:
    """Reads a stored object with today's schema."""
    resource = slot.address.resource
    if resource.mode == "managed" and stored.schema_version > schema.version:
        raise failure(
            "Resource instance managed by newer provider version",
            f"{slot} was stored with schema version {stored.schema_version}, and this provider knows {schema.version}.",
        )
    try:
        attributes = stored.attributes
        value: Value | None = None
        if stored.flat and resource.mode == "managed" and isinstance(provider, FlatUpgrader):
            value = await provider.upgrade_flat(resource.type, stored.schema_version, attributes)
        if stored.flat and value is None:
            from berm.state.format3 import unflatten

            attributes = unflatten(attributes, schema.block.type)
        if resource.mode != "managed":
            value = from_stored(attributes, schema.block.type)
        elif value is None:
            value = await provider.upgrade(resource.type, stored.schema_version, attributes)
    except ValueError as problem:
        raise failure("Invalid resource instance data in state", f"{slot} cannot be read: {problem}.") from None
    assert isinstance(value, Object)
    return Known(stored, Instance(value, stored.private), with_marks(value, stored_marks(stored), schema))


def remember(instance: Instance, schema: Schema, marks: MarkedPaths, template: StoredObject) -> Known:
    """`template` has what the provider does not decide: its address, the dependencies and so on."""
    value = without_write_only(schema.block, instance.value)
    if not is_known(value):
        value = Object({name: unknowns_as_null(attribute) for name, attribute in value.items()})
    marked = with_marks(value, marks, schema)
    unlisted = {(name,) for name in schema.once_plain}
    stored = structs.replace(
        template,
        attributes=to_stored(value, schema.block.type),
        flat=False,
        schema_version=schema.version,
        sensitive=tuple(
            [path for path, found in unmark_paths(marked)[1] if found & SENSITIVE and path not in unlisted]
        ),
        private=instance.private,
    )
    return Known(stored, Instance(value, instance.private), marked)


def unknowns_as_null(value: Value) -> Value:
    return _replacing_unknowns(value, lambda unknown: Null(unknown.type))


def without_refinements(value: Object) -> Object:
    return Object({name: _replacing_unknowns(attribute, _unrefined) for name, attribute in value.items()})


def without_blanks(value: Value) -> Value:
    """Empty attributes become null, as a lenient provider takes them to be. The value must have no marks."""
    if isinstance(value, Object):
        return Object(
            {key: Null(type_of(each)) if _is_blank(each) else without_blanks(each) for key, each in value.items()}
        )
    if isinstance(value, Set):
        return make_set(map(without_blanks, value), value.element_type)
    return List(map(without_blanks, value), value.element_type) if isinstance(value, List) else value


def _is_blank(value: Value) -> bool:
    return isinstance(value, (str, int, Keyed, Sequence)) and not value


def _unrefined(unknown: Unknown) -> Unknown:
    """A plain one stays the same object, which is how a provider's review tells where it came from."""
    plain = Unknown(unknown.type)
    return unknown if unknown == plain else plain


def _replacing_unknowns(value: Value, replace: Callable[[Unknown], Value]) -> Value:
    """The value must have no marks."""
    if is_known(value):
        return value
    if isinstance(value, Unknown):
        return replace(value)
    if isinstance(value, Keyed):
        items = {key: _replacing_unknowns(item, replace) for key, item in value.items()}
        return Map(items, value.element_type) if isinstance(value, Map) else Object(items)
    assert isinstance(value, Sequence)
    elements = (_replacing_unknowns(element, replace) for element in value)
    if isinstance(value, Set):
        return make_set(elements, value.element_type)
    return List(elements, value.element_type) if isinstance(value, List) else Tuple(elements)


async def add_schema(schemas: Schemas, providers: ProviderPool, source: ProviderSource, name: ResourceName) -> Schema:
    key = source, name.mode, name.type
    if key not in schemas.resources:
        schemas.resources[key] = await providers.schema(*key)
    return schemas.resources[key]


async def decode_state(state: State, providers: ProviderPool, slots: list[Slot] | None = None) -> DecodedState:
    decoded = DecodedState(state, {}, Schemas())
    for slot in state.slots() if slots is None else slots:
        stored = state.objects[slot]
        source = stored.provider.source
        schema = await add_schema(decoded.schemas, providers, source, slot.address.resource)
        known = await recall(slot, stored, schema, providers.unconfigured(source))
        decoded.values[slot] = known.value
    return decoded
