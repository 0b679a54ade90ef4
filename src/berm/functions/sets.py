"""Functions on sets."""

from itertools import chain, product
from math import prod

from berm.functions.declare import (
    INNER_MARKS,
    SEQUENCES,
    UNKNOWNS,
    WHOLLY_KNOWN,
    Takes,
    builtin,
    has_length,
    limit_elements,
    require_kind,
)
from berm.hcl.interface import FunctionError
from berm.values import (
    DYNAMIC,
    CollectionType,
    List,
    Sequence,
    Set,
    SetType,
    Tuple,
    TupleType,
    Type,
    Unknown,
    Value,
    convert,
    fingerprint,
    list_of,
    make_set,
    member_types,
    set_of,
    tuple_of,
    type_of,
    unify,
)

_ANY_SET = set_of(DYNAMIC)
_KNOWN_SET = Takes(_ANY_SET, WHOLLY_KNOWN)


def _shared_type(*sets: Value) -> SetType:
    # `toset([])` says nothing about its elements.
    typed = [type_of(each) for each in sets if each != () or type_of(each) is not _ANY_SET]
    element = unify(chain(*map(member_types, typed))) if typed else DYNAMIC
    if element is None:
        raise FunctionError("given sets must all have compatible element types")
    return set_of(element)


def _unified(sets: tuple[Set, ...]) -> tuple[Type, list[list[Value]]]:
    element = _shared_type(*sets).element
    return element, [[convert(member, element) for member in each] for each in sets]


@builtin(_shared_type, first_set=_ANY_SET, other_sets=_ANY_SET)
def setunion(*sets: Set) -> Value:
    element, members = _unified(sets)
    return convert(Tuple(chain(*members)), set_of(element))


@builtin(_shared_type, first_set=_KNOWN_SET, other_sets=_KNOWN_SET)
def setintersection(*sets: Set) -> Value:
    element, members = _unified(sets)
    common = set.intersection(*(set(map(fingerprint, each)) for each in members))
    return make_set([member for member in members[0] if fingerprint(member) in common], element)


@builtin(_shared_type, a=_KNOWN_SET, b=_KNOWN_SET)
def setsubtract(a: Set, b: Set) -> Value:
    element, (kept, dropped) = _unified((a, b))
    unwanted = set(map(fingerprint, dropped))
    return make_set([member for member in kept if fingerprint(member) not in unwanted], element)


def _factor_type(factor: Value, position: int) -> Type:
    require_kind(factor, SEQUENCES, position)
    types = member_types(type_of(factor))
    if (element := unify(types) if types else DYNAMIC) is None:
        raise FunctionError("all elements must be of the same type", position)
    return element


def _most_elements(factor: Value) -> int | None:
    if isinstance(factor, Unknown):
        return len(factor.type.elements) if isinstance(factor.type, TupleType) else factor.max_length
    assert isinstance(factor, Sequence)
    return len(factor)


def _unknown_product(type: CollectionType, factors: tuple[Value, ...]) -> Value:
    most = 1
    for count in map(_most_elements, factors):
        # The peers track only small bounds.
        if count is None or count > 1024 or most * count > 2048:
            return Unknown(type)
        most *= count
    return Unknown(type, min_length=1, max_length=most) if most else convert(Tuple(), type)


@builtin(DYNAMIC, sets=Takes(DYNAMIC, INNER_MARKS | UNKNOWNS))
def setproduct(*factors: Sequence) -> Value:
    if len(factors) < 2:
        raise FunctionError("at least two arguments are required")
    row = tuple_of(_factor_type(factor, position) for position, factor in enumerate(factors))
    unordered = any(isinstance(type_of(factor), SetType) for factor in factors)
    if not all(map(has_length, factors)):
        return _unknown_product(set_of(row) if unordered else list_of(row), factors)
    limit_elements(prod(map(len, factors)))
    columns = [[convert(member, type) for member in factor] for factor, type in zip(factors, row.elements, strict=True)]
    rows = map(Tuple, product(*columns))
    if row.has_dynamic:
        return convert(Tuple(rows), set_of(row) if unordered else list_of(row))
    return make_set(rows, row) if unordered else List(rows, row)
