"""Taking a container apart and putting it together again, whatever its kind."""

from collections.abc import Mapping

from berm.values import Key, Keyed, List, Map, Object, Sequence, Set, Tuple, Value, make_set

Members = Mapping[str | int, Value]


def members_of(value: Value) -> dict[str | int, Value]:
    """By path step; a set's are numbered. Null, unknown and marked values have none."""
    if isinstance(value, Keyed):
        step = Key if isinstance(value, Map) else str
        return {step(key): value[key] for key in sorted(value)}
    return dict(enumerate(value)) if isinstance(value, Sequence) else {}


def with_members(container: Value, members: Members) -> Value:
    """A container of the same kind and element type. What is no container stays as it is."""
    if isinstance(container, Keyed):
        items = {str(key): member for key, member in members.items()}
        return Map(items, container.element_type) if isinstance(container, Map) else Object(items)
    if isinstance(container, List):
        return List(members.values(), container.element_type)
    if isinstance(container, Set):
        return make_set(members.values(), container.element_type)
    return Tuple(members.values()) if isinstance(container, Tuple) else container
