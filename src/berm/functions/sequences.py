"""Functions on lists and tuples."""

from collections.abc import Hashable
from itertools import chain

from berm.functions.declare import (
    ALL_MARKS,
    ANYTHING,
    BLAMES_CALL,
    INNER_MARKS,
    KEYED,
    NULLABLE,
    ORDERED,
    SEQUENCES,
    STRINGS,
    UNKNOWNS,
    UNTYPED,
    WHOLLY_KNOWN,
    Takes,
    builtin,
    has_length,
    limit_elements,
    own_type,
    require_kind,
    whole,
)
from berm.functions.graphemes import graphemes
from berm.hcl.interface import FunctionError
from berm.values import (
    BOOL,
    DYNAMIC,
    NO_MARKS,
    NUMBER,
    STRING,
    UNKNOWN,
    CollectionType,
    Keyed,
    List,
    ListType,
    Marks,
    Null,
    Number,
    Sequence,
    Tuple,
    TupleType,
    Type,
    Unknown,
    Value,
    convert,
    equals,
    fingerprint,
    is_known,
    length_bounds,
    list_of,
    mark,
    member_types,
    tuple_of,
    type_of,
    unify,
    unmark,
)

_ANY_LIST = list_of(DYNAMIC)
_ORDERED = Takes(DYNAMIC, INNER_MARKS, ORDERED)


@builtin(NUMBER, value=Takes(DYNAMIC, UNKNOWNS | UNTYPED | INNER_MARKS | BLAMES_CALL, ("string", *SEQUENCES, *KEYED)))
def length(value: str | Sequence | Keyed | Unknown) -> Value:
    if isinstance(value, str):
        return len(graphemes(value))
    if has_length(value) and not isinstance(value, Unknown):
        return len(value)
    type = type_of(value)
    if isinstance(type, CollectionType):
        fewest, most = length_bounds(value)
        return Unknown(NUMBER, lower=(fewest, True), upper=(2**63 - 1 if most is None else most, True))
    if isinstance(value, Unknown) and type is STRING:
        return Unknown(NUMBER, lower=(len(graphemes(value.prefix)), True))
    return Unknown(NUMBER) if type is DYNAMIC else len(member_types(type))


def _wrapped(position: Number, count: int) -> int:
    position = whole(position)
    if not count:
        raise FunctionError("cannot use element function with an empty list")
    return position % count


def _element_type(sequence: Value, position: Number | Unknown) -> Type:
    type = type_of(sequence)
    if isinstance(type, TupleType) and not isinstance(position, Unknown):
        return type.elements[_wrapped(position, len(type.elements))]
    return type.element if isinstance(type, ListType) else DYNAMIC


@builtin(_element_type, NULLABLE, list=Takes(DYNAMIC, INNER_MARKS | BLAMES_CALL, ORDERED), index=NUMBER)
def element(sequence: Sequence, position: Number) -> Value:
    return sequence[_wrapped(position, len(sequence))]


@builtin(BOOL, list=list_of(BOOL))
def alltrue(conditions: List) -> Value:
    other = next((condition for condition in conditions if condition is not True), True)
    return Unknown(BOOL) if isinstance(other, Unknown) else other is True


@builtin(BOOL, list=list_of(BOOL))
def anytrue(conditions: List) -> Value:
    return True in conditions or (False if is_known(conditions) else Unknown(BOOL))


@builtin(
    lambda elements, _: list_of(type_of(elements)), list=Takes(_ANY_LIST, INNER_MARKS), size=Takes(NUMBER, INNER_MARKS)
)
def chunklist(elements: List, size: Number) -> Value:
    if whole(size) < 0:
        raise FunctionError("the size argument must be positive")
    step = int(size) or len(elements) or 1
    chunks = [List(elements[start : start + step], elements.element_type) for start in range(0, len(elements), step)]
    return List(chunks, type_of(elements))


@builtin(DYNAMIC, vals=Takes(DYNAMIC, ANYTHING))
def coalescelist(*candidates: Value) -> Value:
    if not candidates:
        raise FunctionError("at least one argument is required")
    for candidate in candidates:
        if isinstance(candidate, Unknown):
            break
        require_kind(candidate, ORDERED)
    for candidate in candidates:
        if isinstance(candidate, Unknown):
            return UNKNOWN
        if isinstance(candidate, Sequence) and candidate:
            return candidate
    raise FunctionError("no non-null arguments")


@builtin(STRINGS, list=Takes(STRINGS, WHOLLY_KNOWN))
def compact(strings: List) -> Value:
    return List([string for string in strings if isinstance(string, str) and string], STRING)


def _shared_list_type(sequences: tuple[Value, ...]) -> Type | None:
    types = list(map(type_of, sequences))
    return unify(types) if all(isinstance(type, ListType) for type in types) else None


def _concat_type(*sequences: Value) -> Type:
    if shared := _shared_list_type(sequences):
        return shared
    elements: list[Type] = []
    for sequence in sequences:
        if isinstance(sequence, Unknown) and isinstance(sequence.type, ListType):
            return DYNAMIC
        elements += map(type_of, sequence) if isinstance(sequence, Sequence) else member_types(type_of(sequence))
    return tuple_of(elements)


@builtin(_concat_type, seqs=_ORDERED)
def concat(*sequences: Sequence) -> Value:
    if not sequences:
        raise FunctionError("at least one argument is required")
    limit_elements(sum(map(len, sequences)))
    if isinstance(shared := _shared_list_type(sequences), ListType):
        return List([convert(member, shared.element) for member in chain(*sequences)], shared.element)
    return Tuple(chain(*sequences))


def _first_positions(sequence: Sequence) -> dict[Hashable, int]:
    """An index of a known sequence, kept on it, since a search is often repeated for every instance."""
    cached = vars(sequence)
    if "first_positions" not in cached:
        cached["first_positions"] = {_identity(sequence[at]): at for at in reversed(range(len(sequence)))}
    positions: dict[Hashable, int] = cached["first_positions"]
    return positions


def _identity(value: Value) -> Hashable:
    return value if type(value) is str else (type_of(value), fingerprint(value))


@builtin(BOOL, list=DYNAMIC, value=DYNAMIC)
def contains(sequence: Sequence, wanted: Value) -> Value:
    require_kind(sequence, SEQUENCES)
    if is_known(sequence) and is_known(wanted):
        return _identity(wanted) in _first_positions(sequence)
    answers = [equals(wanted, member) for member in sequence]
    return True in answers or (Unknown(BOOL) if any(answers) else False)


@builtin(NUMBER, list=DYNAMIC, value=DYNAMIC)
def index(sequence: Sequence, wanted: Value) -> Value:
    require_kind(sequence, ORDERED)
    if not sequence:
        raise FunctionError("cannot search an empty list")
    if is_known(sequence) and is_known(wanted):
        if (found := _first_positions(sequence).get(_identity(wanted))) is not None:
            return found
    else:
        for position, member in enumerate(sequence):
            if (answer := equals(member, wanted)) is not False:
                return position if answer is True else Unknown(NUMBER)
    raise FunctionError("item not found")


@builtin(own_type, list=Takes(_ANY_LIST, WHOLLY_KNOWN))
def distinct(elements: List) -> Value:
    return List({fingerprint(member): member for member in elements}.values(), elements.element_type)


@builtin(DYNAMIC, list=Takes(DYNAMIC, ALL_MARKS))
def flatten(nested: Value) -> Value:
    # Until all of it is known, the peers do not refuse a map.
    if is_known(nested):
        require_kind(nested, SEQUENCES)
    elif not isinstance(unmark(nested)[0], Sequence):
        return UNKNOWN
    leaves: list[Value] = []
    marks: list[Marks] = []
    complete = _gather_leaves(nested, leaves, marks)
    return mark(Tuple(leaves) if complete else UNKNOWN, NO_MARKS.union(*marks))


def _gather_leaves(value: Value, leaves: list[Value], marks: list[Marks]) -> bool:
    """False if the number of leaves is unknown."""
    bare, own_marks = unmark(value)
    if isinstance(bare, Sequence) or (isinstance(bare, Unknown) and bare.type.kind in SEQUENCES):
        marks.append(own_marks)
        if not isinstance(bare, Sequence) or not has_length(bare):
            return False
        limit_elements(len(leaves) + len(bare))
        return sum(_gather_leaves(member, leaves, marks) for member in bare) == len(bare)
    leaves.append(value)
    return not (isinstance(value, Unknown) and value.type is DYNAMIC)


def _key_type(keys: Value, search: Value) -> Type:
    if not isinstance(shared := unify([type_of(keys), type_of(search)]), ListType):
        raise FunctionError("keys and searchset must be of the same type")
    return shared.element


def _matchkeys_type(values: Value, keys: Value, search: Value) -> Type:
    _key_type(keys, search)
    return type_of(values)


@builtin(_matchkeys_type, values=_ANY_LIST, keys=_ANY_LIST, searchset=_ANY_LIST)
def matchkeys(values: List, keys: List, search: List) -> Value:
    type = _key_type(keys, search)
    if len(values) != len(keys):
        raise FunctionError("length of keys and values should be equal")
    # The peers give an empty list for a partly unknown search, which the apply then contradicts.
    if search and not all(map(is_known, (values, keys, search))):
        return Unknown(type_of(values))
    wanted = {fingerprint(convert(key, type)) for key in search}
    pairs = zip(keys, values, strict=True)
    return List([value for key, value in pairs if fingerprint(convert(key, type)) in wanted], values.element_type)


_NOT_ONE = "must be a list, set, or tuple value with either zero or one elements"


def _only_type(sequence: Value) -> Type:
    types = member_types(type_of(sequence))
    if len(types) > 1:
        raise FunctionError(_NOT_ONE, 0)
    return next(iter(types), DYNAMIC)


@builtin(_only_type, NULLABLE, list=Takes(DYNAMIC, kinds=SEQUENCES))
def one(sequence: Sequence) -> Value:
    if not has_length(sequence):
        return Unknown(_only_type(sequence))
    if len(sequence) > 1:
        raise FunctionError(_NOT_ONE, 0)
    return sequence[0] if sequence else Null(_only_type(sequence))


def _reversed_type(sequence: Value) -> Type:
    type = type_of(sequence)
    return list_of(type.element) if isinstance(type, CollectionType) else tuple_of([*member_types(type)][::-1])


@builtin(_reversed_type, list=Takes(DYNAMIC, INNER_MARKS, SEQUENCES))
def reverse(sequence: Sequence) -> Value:
    type = type_of(sequence)
    return List(sequence[::-1], type.element) if isinstance(type, CollectionType) else Tuple(sequence[::-1])


def _bounds(count: int | None, start: Number | Unknown, end: Number | Unknown) -> slice | None:
    for position, (name, bound) in enumerate((("start", start), ("end", end)), 1):
        if isinstance(bound, Unknown):
            continue
        if whole(bound, position) < 0:
            raise FunctionError(f"{name} index must not be less than zero", position)
        if count is not None and bound > count:
            raise FunctionError(f"{name} index must not be greater than the length of the list", position)
    if isinstance(start, Unknown) or isinstance(end, Unknown):
        return None
    if start > end:
        raise FunctionError("start index must not be greater than end index", 1)
    return slice(start, end)


def _slice_type(sequence: Value, start: Number | Unknown, end: Number | Unknown) -> Type:
    type = type_of(sequence)
    if isinstance(type, TupleType):
        bounds = _bounds(len(type.elements), start, end)
        return tuple_of(type.elements[bounds]) if bounds else DYNAMIC
    _bounds(len(sequence) if isinstance(sequence, List) else None, start, end)
    return type


@builtin(_slice_type, list=_ORDERED, start_index=NUMBER, end_index=NUMBER)
def slice_(sequence: Sequence, start: int, end: int) -> Value:
    _bounds(len(sequence), start, end)
    return (
        List(sequence[start:end], sequence.element_type) if isinstance(sequence, List) else Tuple(sequence[start:end])
    )


@builtin(STRINGS, list=Takes(STRINGS, UNKNOWNS))
def sort(strings: List | Unknown) -> Value:
    if isinstance(strings, Unknown):
        return strings
    if not is_known(strings):
        return List([Unknown(STRING)] * len(strings), STRING)
    if (null := Null(STRING)) in strings:
        raise FunctionError(f"given list element {strings.index(null)} is null; a null string cannot be sorted")
    return List(sorted(strings, key=str), STRING)
