"""Taking one attribute or element out of a value, in constant time."""

from collections.abc import Iterable

from berm.diagnostics import did_you_mean
from berm.hcl.errors import Detail
from berm.values import (
    DYNAMIC,
    NUMBER,
    STRING,
    UNKNOWN,
    CollectionType,
    ConversionError,
    Keyed,
    List,
    ListType,
    Map,
    MapType,
    Marked,
    Null,
    ObjectType,
    Primitive,
    Sequence,
    Tuple,
    TupleType,
    Unknown,
    Value,
    convert,
    is_number,
    kind_of,
    mark,
    quote,
    type_of,
    unmark,
)

_NO_ELEMENT = "The given key does not identify an element in this collection value"


class StepError(Exception):
    """`hint` may name other keys of the value, so it is left out where those are secret."""

    def __init__(self, summary: str, detail: str, hint: Detail = "") -> None:
        self.summary = summary
        self.detail = detail
        self.hint = hint

    def explain(self, secret: bool) -> str:
        return self.detail + ("" if secret else self.hint if isinstance(self.hint, str) else self.hint())


def get_attribute(value: Value, name: str) -> Value:
    if isinstance(value, Keyed):
        if name in value:
            return value[name]
        if isinstance(value, Map):
            detail = f"This map does not have an element with the key {quote(name)}."
            raise StepError("Missing map element", detail, lambda: did_you_mean(name, value))
        raise _no_attribute(name, value)
    if isinstance(value, Marked):
        try:
            return mark(get_attribute(value.value, name), value.marks)
        except StepError as failed:
            raise StepError(failed.summary, failed.detail) from None
    if isinstance(value, Null):
        detail = "This value is null, so it does not have any attributes."
        raise StepError("Attempt to get attribute from null value", detail)
    type = type_of(value)
    if type is DYNAMIC:
        return UNKNOWN
    if isinstance(type, MapType):
        return Unknown(type.element)
    if isinstance(type, ObjectType):
        if name not in type.attributes:
            raise _no_attribute(name, type.attributes)
        return Unknown(type.attributes[name])
    detail = "This value does not have any attributes."
    if isinstance(type, Primitive):
        detail = f"Can't access attributes on a primitive-typed value ({type})."
    elif isinstance(type, CollectionType) and isinstance(type.element, ObjectType):
        detail = f"Can't access attributes on a {type.kind} of objects."
        if not isinstance(type, ListType):
            detail += " Did you mean to access an attribute across all elements of the set?"
        elif name in type.element.attributes:
            detail += (
                f" Did you mean to access attribute {quote(name)} for a specific element of the list,"
                " or across all elements of the list?"
            )
    raise StepError("Unsupported attribute", detail)


def _no_attribute(name: str, names: Iterable[str]) -> StepError:
    detail = f"This object does not have an attribute named {quote(name)}."
    return StepError("Unsupported attribute", detail, lambda: did_you_mean(name, names))


def get_index(collection: Value, key: Value) -> Value:
    if type(key) is str:
        if isinstance(collection, Keyed) and key in collection:
            return collection[key]
    elif type(key) is int and isinstance(collection, (Tuple, List)) and 0 <= key < len(collection):
        return collection[key]
    collection, marks = unmark(collection)
    key, key_marks = unmark(key)
    try:
        element = _index(collection, key)
    except StepError as failed:
        raise StepError(failed.summary, failed.detail, "" if marks or key_marks else failed.hint) from None
    # As in the peers, the key's marks only count once an element is picked, and never for an object.
    picked = not isinstance(key, Unknown) and (isinstance(collection, (Map, List)) or kind_of(collection) == "tuple")
    return mark(element, marks | key_marks if picked else marks)


def _index(collection: Value, key: Value) -> Value:
    if isinstance(collection, Null):
        raise StepError("Attempt to index null value", "This value is null, so it does not have any indices.")
    if isinstance(key, Null):
        raise StepError("Invalid index", "Can't use a null value as an indexing key.")
    kind = kind_of(collection)
    if "dynamic" in (kind, kind_of(key)):
        return UNKNOWN
    if kind == "set":
        detail = (
            "Elements of a set are identified only by their value and don't have any separate index or key to select"
            " with, so it's only possible to perform operations across all elements of the set."
        )
        raise StepError("Invalid index", detail)
    if kind not in ("object", "map", "tuple", "list"):
        raise StepError("Invalid index", "This value does not have any indices.")
    try:
        position = convert(key, STRING if kind in ("map", "object") else NUMBER)
    except ConversionError as reason:
        raise StepError("Invalid index", f"{_NO_ELEMENT}: {reason}.") from None
    if isinstance(position, Unknown) or isinstance(collection, Unknown):
        return _unknown_element(collection, position)
    if isinstance(collection, Sequence):
        return collection[_position(position, len(collection))]
    assert isinstance(collection, Keyed) and isinstance(position, str)
    if position in collection:
        return collection[position]
    if kind == "object" and is_number(key):
        hint = "An object only supports looking up attributes by name, not by numeric index."
        raise StepError("Invalid index", f"{_NO_ELEMENT}. {hint}")
    raise StepError("Invalid index", f"{_NO_ELEMENT}.", lambda: did_you_mean(position, collection))


def _unknown_element(collection: Value, key: Value) -> Value:
    type = type_of(collection)
    if isinstance(type, CollectionType):
        return Unknown(type.element)
    if isinstance(type, TupleType) and not isinstance(key, Unknown):
        return Unknown(type.elements[_position(key, len(type.elements))])
    return UNKNOWN


def _position(index: Value, length: int) -> int:
    if not isinstance(index, int):
        reason = "indexing a sequence requires a whole number, but the given index has a fractional part"
    elif index < 0:
        reason = "a negative number is not a valid index for a sequence"
    elif not length:
        reason = "the collection has no elements"
    elif index >= length:
        reason = "the given index is greater than or equal to the length of the collection"
    else:
        return index
    raise StepError("Invalid index", f"{_NO_ELEMENT}: {reason}.")
