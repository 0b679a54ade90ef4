"""`ignore_changes`: putting prior values into the configuration before it is planned."""

from collections.abc import Sequence

from berm.schema.flags import without_flagged
from berm.schema.members import members_of, with_members
from berm.schema.model import BlockSchema
from berm.values import Key, List, Map, MapType, Object, Path, Tuple, Unknown, Value, mark, type_of, unmark


def ignore_changes(block: BlockSchema, prior: Object | None, config: Object, paths: Sequence[Path] | None) -> Object:
    """`paths` is None for `all`. A path that either value lacks has no effect."""
    if prior is None:
        return config
    if paths is None:
        return without_flagged(block, prior, "read_only")
    result: Value = config
    for path in paths:
        result = _restore(prior, result, path)
    assert isinstance(result, Object)
    return result


def _restore(prior: Value, config: Value, path: Path) -> Value:
    bare, marks = unmark(config)
    before, prior_marks = unmark(prior)
    is_map = isinstance(type_of(bare), MapType)
    if not path or (len(path) == 1 and isinstance(path[0], Key)):
        if is_map and isinstance(bare, Unknown):
            return config
        # A last key picks one element of a map only. As in the peers, it stands for the whole of anything else.
        if not (path and is_map):
            return prior
    elif not (_has(bare, path[0]) and _has(before, path[0])):
        return config
    step, members, earlier = path[0], members_of(bare), members_of(before)
    if len(path) > 1 or not isinstance(step, Key):
        members[step] = _restore(mark(earlier[step], prior_marks), members[step], path[1:])
    elif step in earlier:
        members[step] = mark(earlier[step], prior_marks)
        bare = Map({}, type_of(earlier[step]))
    else:
        members.pop(step, None)
    return mark(with_members(bare, members), marks)


def _has(container: Value, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(container, (List, Tuple)) and 0 <= step < len(container)
    if isinstance(step, Key):
        return isinstance(container, Map) and step in container
    return isinstance(container, Object) and step in container
