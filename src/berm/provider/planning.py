"""Plans a change as the old plugin SDK would, so that state can pass between berm and a Go provider."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from berm.diagnostics import Diagnostic
from berm.provider.comparison import equal, essence, is_known
from berm.provider.fields import COMPUTED, REPLACE, Data, Field, Fields
from berm.values import UNKNOWN, Path, Unknown


class Draft:
    """A planned change, which a resource may amend. `prior` is None for a create."""

    def __init__(
        self, fields: Fields, prior: Data | None, config: Data, notes: Data, environment: Mapping[str, str]
    ) -> None:
        self.fields = fields
        self.prior = prior
        self.notes = notes
        self.environment = environment
        self.warnings: list[Diagnostic] = []
        self.forced: list[Path] = []  # these replace the object, though their fields are not declared to
        self.config = {
            name: fields[name].from_environment(environment) if value is None else value
            for name, value in config.items()
        }
        self.planned = plan_block(fields, prior, self.config)

    def changes(self, name: str) -> bool:
        return self.prior is not None and self.planned[name] != self.prior[name]

    def keep(self, *names: str) -> None:
        """Plans no change to these fields, whatever the configuration says."""
        assert self.prior is not None
        self.config.update({name: self.prior[name] for name in names})
        self.planned = plan_block(self.fields, self.prior, self.config)

    def accept_implied(self, implied: Data) -> None:
        """What an imported object already has needs no change, although its state does not show it."""
        for name, actual in implied.items():
            if self.prior and not self.prior[name] and describes(self.fields[name], self.config[name], actual):
                self.keep(name)

    @property
    def replacing(self) -> list[Path]:
        return [*_replacing(self.fields, self.prior, self.planned, ()), *self.forced] if self.prior else []


def describes(field: Field, wanted: Any, actual: Any) -> bool:
    """Like equality, except that blocks may come in any order and leave arguments out."""
    if not (field.fields and isinstance(wanted, list)):
        return equal(field, wanted, actual)
    return len(wanted) == len(actual) == len(described_blocks(field, wanted, actual))


def described_blocks(field: Field, wanted: list[Data], actual: list[Data]) -> list[Data]:
    """Those wanted blocks that each describe an actual one of their own."""
    unclaimed = list(actual)
    missing = []
    # The most exact blocks choose first, so that a vague one cannot take their match.
    for block in sorted(wanted, key=lambda block: -sum(map(bool, block.values()))):
        given = [(field.fields[name], name, value) for name, value in block.items() if value]
        match = next((each for each in unclaimed if all(equal(f, v, each.get(n)) for f, n, v in given)), None)
        if match is None:
            missing.append(id(block))
        else:
            unclaimed.remove(match)
    return [block for block in wanted if id(block) not in missing]


def plan_block(fields: Fields, prior: Data | None, config: Data) -> Data:
    planned = {name: _plan_field(field, prior, name, config[name]) for name, field in fields.items()}
    if prior is not None:
        changed = {name for name in fields if planned[name] != prior[name]}
        for name, field in fields.items():
            if changed.intersection(field.follows) and _left_to_api(field, config[name]):
                planned[name] = UNKNOWN
    return planned


def _left_to_api(field: Field, wanted: Any) -> bool:
    unset = wanted is None or wanted == "" or (field.is_block and wanted == [])
    return bool(field.flags & COMPUTED) and (unset or not field.configurable)


def _plan_field(field: Field, prior: Data | None, name: str, wanted: Any) -> Any:
    old = prior[name] if prior else None
    if _left_to_api(field, wanted):
        return UNKNOWN if prior is None else old
    if isinstance(wanted, Unknown):
        return wanted
    if wanted is None:
        wanted = field.default
    elif field.kind == "map":
        wanted = {key: item for key, item in wanted.items() if item is not None}
    elif field.fields and field.kind != "single":
        wanted = _plan_blocks(field, old or [], wanted)
    elif field.stored and wanted != old:  # `ignore_changes` hands back the stored form
        wanted = field.stored(wanted)
    if prior is None:
        return wanted
    return old if equal(field, old, wanted) or (field.suppress and field.suppress(old, wanted)) else wanted


def _plan_blocks(field: Field, old: list[Data], wanted: list[Any]) -> Any:
    if any(isinstance(block, Unknown) for block in wanted):
        return UNKNOWN
    if field.kind == "list":
        return [plan_block(field.fields, old[i] if i < len(old) else None, block) for i, block in enumerate(wanted)]
    # Only blocks that agree in these can match, so that a large set is not compared pair by pair.
    exact = {name: inner for name, inner in field.fields.items() if _is_exact(inner)}
    groups: dict[Hashable, list[Data]] = defaultdict(list)
    for each in old:
        groups[tuple([essence(inner, each[name]) for name, inner in exact.items()])].append(each)
    planned = []
    for block in wanted:
        given = [inner.default if block[name] is None else block[name] for name, inner in exact.items()]
        unclaimed = groups[tuple(map(essence, exact.values(), given))] if is_known(given) else []
        match = next((each for each in unclaimed if plan_block(field.fields, each, block) == each), None)
        if match is not None:
            unclaimed.remove(match)
        planned.append(match or plan_block(field.fields, None, block))
    return planned


def _is_exact(field: Field) -> bool:
    """Whether it stays as it is only if the configuration gives an equal value."""
    return not (field.flags & COMPUTED or field.fields or field.stored or field.suppress)


def _replacing(fields: Fields, prior: Data, planned: Data, path: Path) -> Iterator[Path]:
    for name, field in fields.items():
        old, new = prior.get(name), planned.get(name)
        if equal(field, old, new):
            continue
        if field.fields and field.kind != "single":
            yield from _replacing_blocks(field, old or [], new or [], (*path, name))
        elif field.flags & REPLACE:
            yield (*path, name)


def _replacing_blocks(field: Field, old: list[Data], new: list[Data] | Unknown, path: Path) -> Iterator[Path]:
    fixed = {name: inner for name, inner in field.fields.items() if inner.flags & REPLACE}
    if isinstance(new, Unknown):
        if fixed or field.flags & REPLACE:
            yield path
    elif field.flags & REPLACE and len(old) != len(new):
        yield path
    elif field.kind == "list" and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _replacing(field.fields, before, after, (*path, index))
    elif fixed:
        before_all, after_all = (
            [{name: block[name] for name in fixed} for block in blocks if any(block[name] for name in fixed)]
            for blocks in (old, new)
        )
        if not (is_known(after_all) and equal(field, before_all, after_all)):
            yield path
