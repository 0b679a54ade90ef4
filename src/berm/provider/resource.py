"""What a type of resource or data source implements, and what it is given to work with."""

import re
from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, TypeVar

from berm.diagnostics import Diagnostic, failure, warning
from berm.provider import checks, wire
from berm.provider.comparison import is_known
from berm.provider.fields import (
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REQUIRED,
    SENSITIVE,
    TRUSTED,
    UNSENT,
    Data,
    Field,
    Fields,
    secrets_in,
    string,
)
from berm.provider.kept_texts import HashedText
from berm.provider.notes import UNCOMPARED
from berm.provider.planning import Draft, plan_block
from berm.provider.survey import Rule
from berm.provider.waiting import Deadline
from berm.values import Path

Api = TypeVar("Api")
Action = Literal["create", "read", "update", "delete"]

_DEFAULT_TIMEOUT = 1200


class Declaration:
    noun: ClassVar[str]  # what messages call one, such as "security group"
    fields: ClassVar[Fields]
    timeouts: ClassVar[dict[str, int]] = {}  # the arguments of its `timeouts` block, with their defaults in seconds
    successor: ClassVar[str] = ""  # for a type that newer providers dropped: the type to use instead
    schema_version: ClassVar[int] = 0
    once_plain: ClassVar[tuple[str, ...]] = ()  # sensitive attributes that older Go providers do not call so

    @cached_property
    def all_fields(self) -> Fields:
        fields = {"id": string(DEFAULTED | LOCAL, check=lambda _: "cannot be set."), **self.fields}
        if self.timeouts:
            durations = dict.fromkeys(self.timeouts, string(check=checks.duration))
            fields["timeouts"] = Field("single", OPTIONAL | LOCAL, fields=durations)
        return fields

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        """Checks that involve several arguments, any of which may be unknown."""
        return ()


class Operation(Generic[Api]):
    """One action on one object. `values` starts as the plan, or as the state if there is none, and is the result."""

    api: Api

    def __init__(self, declaration: Declaration, action: Action, values: Data, notes: Data) -> None:
        self.action = action
        self._noun = declaration.noun
        self.fields = declaration.all_fields
        self.values = values
        self.notes = notes  # kept in state beside the values, out of the user's sight
        self.prior: Data = {}
        self.config: Data = {}
        self.changed: set[str] = set()
        self.importing = False
        self.warnings: list[Diagnostic] = []
        self.secrets = list(secrets_in(self.fields, values))
        self.text_key = ""  # what `Resource.text_key` would give, if a create learns it in passing
        self.journal: Callable[[Data | None], Awaitable[None]]  # only a change has one
        self.is_managed: Callable[[str], bool]  # likewise
        configured = (values.get("timeouts") or {}).get(action)
        self.deadline = Deadline(
            checks.seconds(configured) if configured else declaration.timeouts.get(action, _DEFAULT_TIMEOUT),
            f'To wait longer, set "{action}" in a timeouts block.' if action in declaration.timeouts else "",
        )

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.values[name] = wire.settle(self.fields[name], self.values[name], value, self._filling)

    @property
    def _filling(self) -> bool:
        return self.action != "read" or not self.prior or self.importing

    async def record(self, *done: str) -> None:
        """Makes progress durable: the new object in a create, and in an update the fields that are `done`."""
        await self.journal(self.prior | {name: self.values[name] for name in done} if self.prior else self.values)

    def changes(self, *names: str) -> bool:
        return not self.changed.isdisjoint(names)

    def take_configured(self, *names: str) -> list[str]:
        """While restating, counts these arguments as applied. Gives those that were not, and are known."""
        fields = {name: self.fields[name] for name in names if is_known(self.config[name])}
        planned = plan_block(fields, self.values, self.config)
        taken = [name for name in fields if planned[name] != self.values[name]]
        self.values |= planned
        return taken

    def take_on_trust(self, *names: str) -> None:
        """The same, for arguments in which the object may really differ."""
        if taken := self.take_configured(*names):
            listed = ", ".join(taken)
            detail = f"The cloud does not show {listed}, so berm takes the configuration's word, and changes nothing."
            summary = f"Part of the imported {self._noun} cannot be checked"
            # A warning quotes the line that it points to.
            harmless = tuple(name for name in taken if not self.fields[name].flags & SENSITIVE)
            self.warnings.append(warning(summary, detail, path=harmless[:1]))

    def option(self, block: str, name: str) -> Any:
        """An argument of a block that appears at most once."""
        return self.values[block][0][name] if self.values[block] else None

    def create_body(self) -> Data:
        return wire.create_body(self.fields, self.values)

    def update_body(self) -> Data:
        return wire.update_body(self.fields, self.values, self.prior, self.changed)

    def absorb(self, body: Data) -> None:
        """Takes in what the API shows of the object."""
        wire.absorb(self.fields, self.values, body, self._filling)
        if "implied" in self.notes:
            self.notes["implied"] = {
                name: field.implied(body)
                for name, field in self.fields.items()
                if field.implied and not self.values[name]
            }


class Resource(Declaration, Generic[Api]):
    id_form: ClassVar[str] = "{id}"  # what an import is given. The parts that name fields set them.
    review: ClassVar[tuple[Rule, ...]] = ()  # each runs on every object that a plan changes; see `rules` and `quotas`
    restated: ClassVar[tuple[str, ...]] = ()  # the fields in which a change may be only one of words
    hashed: ClassVar[tuple[HashedText, ...]] = ()  # texts whose changes a plan shows, though state has only a hash

    @cached_property
    def trusted(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.flags & TRUSTED]

    async def reconcile(self, op: Operation[Api]) -> None:
        """For a type with `TRUSTED` fields, fills in from `op.config` what an import could not learn."""
        op.take_configured(*(name for name in self.trusted if self.fields[name].flags & UNSENT))
        op.take_on_trust(*self.trusted)

    async def restate(self, op: Operation[Api]) -> None:
        """Puts `op.values` in the words of `op.config`, as far as the API shows that they mean the same.

        After an import, it drops the `UNCOMPARED` note once it has nothing more to learn.
        """
        op.notes.pop(UNCOMPARED, None)

    async def text_key(self, op: Operation[Api]) -> str:
        """For a type with `hashed` texts: a random, lasting secret that only the API tells, or "" if it has none."""
        raise NotImplementedError

    def amend(self, draft: Draft) -> None:
        """Adjusts a plan where the fields' declarations do not say enough."""

    def migrate(self, stored: Data) -> Data:
        """Gives the attributes of an older schema version the types that they have now."""
        return stored

    def upgrade(self, values: Data) -> None:
        """Adjusts what an older provider stored."""

    def identify(self, id: str) -> Data:
        """The values that `read` needs, from the ID given to an import."""
        if not self.id_form:
            raise failure("Import is not supported", f"The cloud does not show enough to import a {self.noun}.")
        if self.id_form == "{id}":
            return {"id": id}

        def part(name: re.Match[str]) -> str:
            may_be_empty = name[1] in self.fields and not self.fields[name[1]].flags & REQUIRED
            return f"(?P<{name[1]}>[^/]*)" if may_be_empty else f"(?P<{name[1]}>.+?)"

        match = re.fullmatch(re.sub(r"{(\w+)}", part, self.id_form), id)
        if not match:
            form = re.sub("[{}]", "", re.sub(r"{\w+}", lambda name: name[0].upper(), self.id_form))
            raise failure("Invalid import ID", f"The ID for importing this {self.noun} has the form {form}.")
        return {"id": id} | {name: text for name, text in match.groupdict().items() if name in self.all_fields}

    async def create(self, op: Operation[Api]) -> None:
        """Sets `id` and awaits `op.record()` as soon as the object exists."""
        raise NotImplementedError

    async def read(self, op: Operation[Api]) -> bool:
        """False only if the object is certainly gone."""
        raise NotImplementedError

    async def update(self, op: Operation[Api]) -> None:
        """By default there is nothing to tell the API: only arguments that live in state can have changed."""

    async def delete(self, op: Operation[Api]) -> None:
        raise NotImplementedError


class DataSource(Declaration, Generic[Api]):
    async def read(self, op: Operation[Api]) -> None:
        raise NotImplementedError


def only_one(found: list[Data], noun: str, advice: str = "Make the search more specific.", path: Path = ()) -> Data:
    if not found:
        raise failure(f"No {noun} found", "Your query returned no results. Change the search and try again.")
    if len(found) > 1:
        lines = [f"  - {each.get('name') or '(no name)'} ({each.get('id')})" for each in found[:10]]
        if len(found) > 10:
            lines.append(f"  and {len(found) - 10} more")
        detail = "\n".join(["Your query returned more than one result:", *lines, "", advice])
        raise failure(f"More than one {noun} found", detail, path=path)
    return found[0]
