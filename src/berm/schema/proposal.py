"""The value that a provider is asked to plan from: the configuration, with what the provider computed earlier.

Everything here takes values without marks.
"""

from collections.abc import Hashable

from berm.schema.members import members_of, with_members
from berm.schema.model import BlockSchema, Nested
from berm.values import NULL, UNKNOWN, Keyed, Null, Object, SetType, Unknown, Value, fingerprint, same, type_of


def proposed_new(block: BlockSchema, prior: Object | None, config: Object) -> Object:
    return config if prior is None else _propose(block, prior, config)


def planned_data(block: BlockSchema, config: Object) -> Object:
    """Stands for a data source that is read during apply: whatever it may compute is unknown."""
    return _propose(block, UNKNOWN, config)


def _propose(block: BlockSchema, prior: Object | Unknown, config: Object) -> Object:
    computed = block.flagged["computed"]
    if not computed:
        return config
    result = Object(config)
    for name, nested in computed.children.items():
        result[name] = _propose_nested(nested, prior if isinstance(prior, Unknown) else prior[name], config[name])
    for name in computed.names:
        if type(config[name]) is Null:
            attribute = block.attributes[name]
            if isinstance(prior, Unknown):
                result[name] = Unknown(attribute.type)
            elif not (attribute.nested and attribute.optional and _was_configured(attribute.nested, prior[name])):
                result[name] = prior[name]
    return result


def _propose_nested(nested: Nested, prior: Value, config: Value) -> Value:
    if not nested.repeats:
        return _propose_member(nested.block, prior, config)
    wanted = members_of(config)
    if nested.nesting == "set":
        priors = _match_set(nested.block, prior, wanted)
    elif nested.nesting == "list" and isinstance(prior, Unknown):
        priors = dict.fromkeys(wanted, prior)
    else:
        priors = members_of(prior)
    members = {key: _propose_member(nested.block, priors.get(key, NULL), member) for key, member in wanted.items()}
    return with_members(config, members)


def _propose_member(block: BlockSchema, prior: Value, config: Value) -> Value:
    if isinstance(config, Object) and isinstance(prior, (Object, Unknown)):
        return _propose(block, prior, config)
    return config


def _was_configured(nested: Nested, value: Value) -> bool:
    """Whether the value holds something that no provider can have computed."""
    return any(
        not attribute.computed or (attribute.nested and _was_configured(attribute.nested, member[name]))
        for member in (members_of(value).values() if nested.repeats else [value])
        if isinstance(member, Keyed)
        for name, attribute in nested.block.attributes.items()
        if not isinstance(member[name], Null)
    )


def _match_set(block: BlockSchema, prior: Value, wanted: dict[str | int, Value]) -> dict[str | int, Value]:
    """Gives each configured member the first unused prior one that it could have led to."""
    fixed = [name for name, attribute in block.attributes.items() if not attribute.computed and not attribute.nested]

    def group(member: Value) -> Hashable:
        return tuple([fingerprint(member[name]) for name in fixed]) if isinstance(member, Keyed) else None

    unused: dict[Hashable, list[Value]] = {}
    for member in members_of(prior).values():
        unused.setdefault(group(member), []).append(member)
    matches: dict[str | int, Value] = {}
    for key, member in wanted.items():
        candidates = unused.get(group(member), [])
        for position, candidate in enumerate(candidates):
            if _could_follow(block, candidate, member):
                matches[key] = candidates.pop(position)
                break
    return matches


def _could_follow(block: BlockSchema, prior: Value, config: Value) -> bool:
    """Whether the prior block differs from the configured one only in what was left to the provider."""
    if not isinstance(prior, Keyed):
        return True
    if not isinstance(config, Keyed):
        return False
    for name, before in prior.items():
        wanted = config[name]
        if same(before, wanted):
            continue
        nested = block.children.get(name)
        if isinstance(type_of(wanted), SetType):
            follows = False
        elif nested is None:
            follows = block.attributes[name].computed and isinstance(wanted, Null)
        elif nested.repeats:
            members = members_of(wanted)
            earlier = members_of(before).items()
            follows = all(_could_follow(nested.block, member, members.get(key, NULL)) for key, member in earlier)
        else:
            follows = _could_follow(nested.block, before, wanted)
        if not follows:
            return False
    return True
