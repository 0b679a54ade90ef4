"""A plan as a native provider's review rules see it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from msgspec import structs

from berm.diagnostics import error
from berm.provider.batching import Memo
from berm.provider.comparison import is_known
from berm.provider.fields import Data
from berm.provider.notes import ERRANDS, notes_of, with_notes
from berm.provider.review import Subject
from berm.values import Keyed, Path, Unknown, Value, to_plain
from berm.values.model import HAS_UNKNOWN, traits

Api = TypeVar("Api")
T = TypeVar("T")

_HIDDEN = "(sensitive value)"


class UntoldError(Exception):
    """A check cannot know what it needs to, so the plan goes on without it."""


class Item(Generic[Api]):
    """One object in a plan, as plain data. `before` is empty for a new object, and `after` for a deleted one."""

    def __init__(self, subject: Subject, survey: "Survey[Api]", own: bool) -> None:
        self.subject = subject
        self.survey = survey
        self.own = own  # false for that of another provider block, which may or may not share the cloud
        self.writes = subject.action not in ("no-op", "delete")
        self.replaces = subject.action in ("delete-create", "create-delete")
        # A tentative replacement counts as an update here, since it may turn out to be one.
        self.creates = subject.action == "create" or (self.replaces and not subject.tentative)
        self.deletes = subject.action == "delete" or self.replaces

    @cached_property
    def before(self) -> Data:
        return to_plain(self.subject.prior.value) if self.subject.prior else {}

    @cached_property
    def after(self) -> Data:
        return to_plain(self.subject.planned) if self.subject.planned else {}

    @cached_property
    def wanted(self) -> Data:
        """The arguments and their defaults. Unlike in `after`, what is left to the API is None, not unknown."""
        config = to_plain(self.subject.config) if self.subject.config else {}
        return {
            name: self.after[name] if value is None and is_known(self.after[name]) else value
            for name, value in config.items()
        }

    async def api(self) -> Api:
        return await self.survey.once(("api", self), lambda: self.survey.reach(self))

    def changes(self, *names: str) -> bool:
        """Whether apply is certain to send any of these arguments."""
        return self.creates or (
            self.writes and any(is_known(self.wanted[name]) and self._differs(name) for name in names)
        )

    def _differs(self, name: str) -> bool:
        left_to_api = self.wanted[name] is None and not is_known(self.after[name])
        return not left_to_api and bool(self.wanted[name] != self.before[name] != self.after[name])

    def given(self, pattern: str) -> Iterator[tuple[Path, Any]]:
        """The known values at a pattern that apply will send. What an object already has is not sent again."""
        if self.writes and (self.creates or self._differs(pattern.partition(".")[0])):
            present = [] if self.creates else [value for _, value in values_at(self.before, pattern)]
            for path, value in values_at(self.wanted, pattern):
                if is_known(value) and value not in present:
                    yield path, value

    def keys(self, pattern: str) -> set[str | None]:
        """The keys of the values at a pattern, both before the change and after it."""
        after = self.after if pattern == "id" else self.wanted
        return {self.survey.key(value) for values in (self.before, after) for _, value in values_at(values, pattern)}

    def show(self, name: str, part: str = "") -> str:
        """An attribute's prior value, or a part of it, fit for a message."""
        return _HIDDEN if name in self.subject.sensitive else part or str(self.before[name])

    @property
    def fate(self) -> str:
        """Why the object is deleted, to follow "because"."""
        replaced = "may be replaced" if self.subject.tentative else "is replaced"
        cause = f" ({self.subject.cause})" if self.subject.cause else ""
        return f"the resource {replaced if self.replaces else 'is destroyed'}{cause}"

    def entrust(self, errand: Data) -> None:
        """Has the delete of this object find `errand` in its notes."""
        prior = self.subject.prior
        assert prior
        notes = notes_of(prior)
        notes.setdefault(ERRANDS, []).append(errand)
        self.subject.prior = structs.replace(prior, private=with_notes(prior.private, notes))

    def lose(self, sentence: str, *, wipes: bool = False) -> None:
        """`wipes` has `prevent_destroy` stop an update."""
        self.subject.losses.append(sentence)
        self.subject.wipes |= wipes

    def fail(self, summary: str, detail: str, path: Path = (), quotes: Sequence[str] = ()) -> None:
        """`quotes` names the arguments, besides that at `path`, whose values `detail` gives away."""
        if not self.subject.sensitive.isdisjoint([*path[:1], *quotes]):
            detail = "The details are left out, because they would show a sensitive value."
        finding = error(summary, detail, path=path)
        if finding not in self.subject.findings:
            self.subject.findings.append(finding)


class Survey(Generic[Api]):
    """All of a provider's objects in a plan, the unchanged ones included."""

    def __init__(
        self,
        own: Sequence[Subject],
        others: Sequence[Subject],
        reach: Callable[[Item[Api]], Coroutine[Any, Any, Api]],
        checks: bool,
    ) -> None:
        self.items = [Item(each, self, True) for each in own] + [Item(each, self, False) for each in others]
        self.reach = reach
        self.checks = checks
        self.unanswered: list[str] = []  # why checks were skipped, where the user should hear of it
        self._answers: Memo[Hashable, Any] = Memo()
        self._failures: dict[Hashable, Exception] = {}
        self._indexes: dict[tuple[str, str], dict[str | None, list[Item[Api]]]] = {}
        self.by_type: dict[str, list[Item[Api]]] = {}
        for item in self.items:
            self.by_type.setdefault(item.subject.type, []).append(item)
        self._written = {item.subject.type for item in self.items if item.writes}
        self._deleted = {item.subject.type for item in self.items if item.deletes}
        self._claims: dict[Hashable, Item[Api]] = {}
        self._turns: Counter[Hashable] = Counter()

    def writes(self, *types: str) -> bool:
        return not self._written.isdisjoint(types)

    def deletes(self, *types: str) -> bool:
        return not self._deleted.isdisjoint(types)

    def first_to_claim(self, thing: Hashable, item: Item[Api]) -> Item[Api]:
        return self._claims.setdefault(thing, item)

    def turn(self, queue: Hashable) -> int:
        """Counts from 1. Rules that are not async run in the order of the objects' addresses."""
        self._turns[queue] += 1
        return self._turns[queue]

    async def once(self, key: Hashable, compute: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """One outcome for the whole review, even if that is a failure."""
        if key in self._failures:
            raise self._failures[key]
        try:
            answer: T = await self._answers.get(key, compute)
        except Exception as problem:
            self._failures[key] = problem
            raise
        return answer

    @cached_property
    def _origins(self) -> dict[int, str | None]:
        """A reference hands on the very object that stands for an unknown attribute, so its identity tells whose."""
        origins: dict[int, str | None] = {}
        for subject in (item.subject for item in self.items if item.writes):
            assert subject.planned and subject.config
            for name, value in subject.planned.items():
                if isinstance(value, Unknown) and not isinstance(subject.config[name], Unknown):
                    # One that stands for two attributes tells nothing.
                    origins[id(value)] = None if id(value) in origins else f"{subject.address}.{name}"
        return origins

    def trace_unknowns(self) -> None:
        """Tells each subject whose its unknown arguments are, since a saved plan would not know."""
        for subject in (item.subject for item in self.items if item.own and item.writes):
            assert subject.config
            found = _unknowns(subject.config, ())
            subject.origins = [(path, origin) for path, value in found if (origin := self.key(value))]

    def key(self, value: Any) -> str | None:
        """The same for values that are certain to be equal, known or not. None where that cannot be told."""
        return self._origins.get(id(value)) if isinstance(value, Unknown) else str(value)

    def having(self, type: str, pattern: str, key: str | None) -> list[Item[Api]]:
        """The objects of a type that have a value with this key, before the change or after it."""
        if (type, pattern) not in self._indexes:
            index = self._indexes[type, pattern] = {}
            for item in self.by_type.get(type, ()):
                for each in item.keys(pattern):
                    index.setdefault(each, []).append(item)
        return self._indexes[type, pattern].get(key, [])


Rule = Callable[[Item[Any]], Awaitable[None] | None]


def _unknowns(value: Value, path: Path) -> Iterator[tuple[Path, Unknown]]:
    if isinstance(value, Unknown):
        yield path, value
    elif isinstance(value, (Keyed, tuple)):
        for step, member in value.items() if isinstance(value, Keyed) else enumerate(value):
            if traits(member) & HAS_UNKNOWN:
                yield from _unknowns(member, (*path, step))


def values_at(values: Any, pattern: str) -> Iterator[tuple[Path, Any]]:
    """A pattern such as "network.uuid" goes through every element of a list. Empty values are left out."""
    return _descend(values, pattern.split("."), ())


def _descend(value: Any, steps: list[str], path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, list):
        for index, element in enumerate(value):
            yield from _descend(element, steps, (*path, index))
    elif steps and isinstance(value, dict):
        yield from _descend(value.get(steps[0]), steps[1:], (*path, steps[0]))
    elif value:
        yield path, value
