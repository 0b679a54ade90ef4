"""Catches a provider whose plan contradicts the configuration, or whose result contradicts its plan.

The messages name places in the schema and never a value or map key: any of those may be a secret.
"""

from collections.abc import Hashable, Iterator

from berm.schema.members import members_of
from berm.schema.model import AttributeSchema, BlockSchema, Nested
from berm.values import (
    NULL,
    Keyed,
    Map,
    Null,
    Sequence,
    Set,
    Unknown,
    Value,
    could_become,
    fingerprint,
    is_known,
    same,
    unmark_deep,
    value_at,
)


def plan_problems(block: BlockSchema, prior: Value | None, config: Value, planned: Value) -> list[str]:
    before = NULL if prior is None else unmark_deep(prior)[0]
    return list(_planned_object(block, before, unmark_deep(config)[0], unmark_deep(planned)[0], ""))


def result_problems(block: BlockSchema, planned: Value, actual: Value) -> list[str]:
    return list(_resulting_object(block, unmark_deep(planned)[0], unmark_deep(actual)[0], ""))


def _planned_object(block: BlockSchema, prior: Value, config: Value, planned: Value, place: str) -> Iterator[str]:
    if not (isinstance(config, Keyed) and isinstance(planned, Keyed)):
        if not _alike(config, planned):
            yield _contradiction(place, config, planned)
        return
    earlier = prior if isinstance(prior, Keyed) else Keyed()
    for name, attribute in block.attributes.items():
        if config[name] is not planned[name]:
            before = earlier.get(name, NULL)
            yield from _planned_attribute(attribute, before, config[name], planned[name], f"{place}.{name}")
    for name, nested in block.blocks.items():
        if not _alike(config[name], planned[name]):
            yield from _planned_nested(nested, earlier.get(name, NULL), config[name], planned[name], f"{place}.{name}")


def _planned_attribute(
    attribute: AttributeSchema, prior: Value, config: Value, planned: Value, place: str
) -> Iterator[str]:
    unset, dropped = isinstance(config, Null), isinstance(planned, Null)
    if attribute.read_only or (attribute.computed and unset) or (attribute.write_only and dropped):
        return
    # Keeping the prior value is how a provider says that the configured one means the same.
    if _alike(config, planned) or (not unset and not dropped and same(prior, planned)):
        return
    if attribute.nested:
        yield from _planned_nested(attribute.nested, prior, config, planned, place)
    else:
        yield _contradiction(place, config, planned)


def _planned_nested(nested: Nested, prior: Value, config: Value, planned: Value, place: str) -> Iterator[str]:
    if not nested.repeats:
        yield from _planned_object(nested.block, prior, config, planned, place)
        return
    wanted, members, earlier = members_of(config), members_of(planned), members_of(prior)
    if not (isinstance(config, (Keyed, Sequence)) and isinstance(planned, (Keyed, Sequence))):
        yield _contradiction(place, config, planned)
    elif nested.nesting == "set":
        # The members cannot be paired, and may merge or split as the provider fills them in.
        if bool(wanted) != bool(members):
            yield f"{place}: {len(members)} planned, but {len(wanted)} configured"
    elif wanted.keys() != members.keys():
        keys = " under other keys" if len(wanted) == len(members) else ""
        yield f"{place}: {len(members)} planned, but {len(wanted)} configured{keys}"
    else:
        for key, member in members.items():
            yield from _planned_object(nested.block, earlier.get(key, NULL), wanted[key], member, _under(place, key))


def _resulting_object(block: BlockSchema, planned: Value, actual: Value, place: str) -> Iterator[str]:
    if not (isinstance(planned, Keyed) and isinstance(actual, Keyed)):
        if not fulfils(planned, actual):
            yield _broken_promise(place, planned, actual)
        return
    for name in block.attributes:
        if not fulfils(planned[name], actual[name]):
            yield _broken_promise(f"{place}.{name}", planned[name], actual[name])
    for name, nested in block.blocks.items():
        yield from _resulting_blocks(nested, planned[name], actual[name], f"{place}.{name}")


def _resulting_blocks(nested: Nested, planned: Value, actual: Value, place: str) -> Iterator[str]:
    if not nested.repeats:
        yield from _resulting_object(nested.block, planned, actual, place)
    elif isinstance(planned, (Keyed, Sequence)) and isinstance(actual, (Keyed, Sequence)):
        promised, members = members_of(planned), members_of(actual)
        if nested.nesting != "set" and promised.keys() == members.keys():
            for key, member in members.items():
                yield from _resulting_object(nested.block, promised[key], member, _under(place, key))
        elif not fulfils(planned, actual):
            yield f"{place}: the {len(members)} resulting blocks do not match the {len(promised)} planned"


def fulfils(planned: Value, actual: Value) -> bool:
    """Whether `actual` is `planned` with some of its unknowns filled in."""
    if is_known(planned):
        return same(planned, actual)
    if isinstance(planned, Unknown):
        return isinstance(actual, Unknown) or could_become(planned, actual)
    if isinstance(planned, Set) and isinstance(actual, Set):
        return _fulfils_set(planned, actual)
    promised, members = members_of(planned), members_of(actual)
    if isinstance(planned, Map) and isinstance(actual, Map):  # providers drop an entry that turns out null
        members = {**{key: NULL for key, item in promised.items() if isinstance(item, Unknown)}, **members}
    return promised.keys() == members.keys() and all(fulfils(promised[key], members[key]) for key in members)


def _fulfils_set(planned: Set, actual: Set) -> bool:
    """Each planned member must lead to some actual one, and each actual one come from some planned one."""
    exact = {fingerprint(member) for member in planned if is_known(member)}
    undecided = [member for member in planned if not is_known(member)]
    # Grouping by the attributes that every member knows avoids comparing all pairs.
    settled = [name for name in members_of(undecided[0]) if all(_knows(member, name) for member in undecided)]

    def group(member: Value) -> Hashable:
        return tuple([fingerprint(value_at(member, (name,)) or NULL) for name in settled])

    groups: dict[Hashable, list[int]] = {}
    for position, member in enumerate(undecided):
        groups.setdefault(group(member), []).append(position)
    unmatched = set(range(len(undecided)))
    for member in actual:
        matches = [position for position in groups.get(group(member), ()) if fulfils(undecided[position], member)]
        if not matches and fingerprint(member) not in exact:
            return False
        unmatched.difference_update(matches)
    return not unmatched and len(actual) <= len(planned) and exact <= set(map(fingerprint, actual))


def _knows(member: Value, name: str | int) -> bool:
    return isinstance(member, Keyed) and name in member and is_known(member[str(name)])


def _alike(a: Value, b: Value) -> bool:
    """Equal, taking any unknown to equal any other."""
    if a is b or (isinstance(a, Unknown) and isinstance(b, Unknown)):
        return True
    if is_known(a) or is_known(b):
        return same(a, b)
    ours, theirs = members_of(a), members_of(b)
    return ours.keys() == theirs.keys() and all(_alike(ours[key], theirs[key]) for key in ours)


def _under(place: str, key: str | int) -> str:
    return f"{place}[{key if isinstance(key, int) else '...'}]"


def _contradiction(place: str, config: Value, planned: Value) -> str:
    return _difference(place, "configured as", config, "planned as", planned)


def _broken_promise(place: str, planned: Value, actual: Value) -> str:
    return _difference(place, "planned as", planned, "is now", actual)


def _difference(place: str, first_verb: str, first: Value, second_verb: str, second: Value) -> str:
    names: dict[type, str] = {Null: "null", Unknown: "unknown"}
    before, after = (names.get(type(value), "a value") for value in (first, second))
    return (
        f"{place or 'the object'}: {first_verb} {before}, but {second_verb} {'another' if before == after else after}"
    )
