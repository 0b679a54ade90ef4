"""The `Provider` protocol, carried out on declared resources and data sources."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic

from msgspec import structs

from berm.addresses import Mode
from berm.diagnostics import BermError, Diagnostic, failure, warning
from berm.provider import wire
from berm.provider.checks import check_block
from berm.provider.comparison import is_known, without_unknowns
from berm.provider.departures import delete_on_record, has_departed
from berm.provider.errors import CallError, Refusal, redact
from berm.provider.fields import Fields, block_schema
from berm.provider.kept_texts import HashedText
from berm.provider.loaded_type import LoadedType
from berm.provider.notes import ERRANDS, UNCOMPARED, UNFINISHED, notes_of
from berm.provider.planning import Draft
from berm.provider.protocol import ApplyRequest, Instance, PlanReply, PlanRequest, Reply
from berm.provider.quotas import Usage, check_quotas
from berm.provider.recovery import Recoverable, has_work_left, notes_for_resending
from berm.provider.resource import Action, Api, DataSource, Declaration, Operation, Resource
from berm.provider.retirement import check_retired
from berm.provider.review import Subject
from berm.provider.rules import let_go_first
from berm.provider.survey import Item, Rule, Survey, UntoldError
from berm.provider.texts import TextChange, Texts
from berm.schema import BlockSchema, Schema
from berm.values import Object, Unknown, to_plain

_KEY_SECONDS = 20  # a diff is not worth a longer wait


class NativeProvider(Generic[Api]):
    """A subclass names its types, and implements `configure`, `connect` and `close`."""

    config_fields: ClassVar[Fields]
    # Each type's class as "module:Class", so that only the types in use are imported.
    types: ClassVar[dict[Mode, dict[str, str]]]
    # The types that can no longer work, each with what to tell the user.
    gone: ClassVar[dict[Mode, dict[str, str]]] = {}
    # The HTTP client bounds the requests. Changes mostly wait, and the more wait together, the fewer polls they need.
    parallelism = 200
    placement: ClassVar[tuple[str, ...]] = ()  # the arguments of a resource that `connect` goes by

    def __init__(self, defaults: Mapping[str, str]) -> None:
        """`defaults` holds the variables that stand in for resources' unset arguments."""
        self._defaults = defaults
        self._loaded: dict[tuple[Mode, str], LoadedType] = {}
        self._text_keys: dict[str, str] = {}  # of the objects that this run has made, by ID

    async def connect(self, declaration: Any, op: Operation[Api]) -> None:
        """Sets `op.api` to the API that holds this object."""
        raise NotImplementedError

    async def witness(self, resource: Any, op: Operation[Api], exists: bool) -> None:
        """Follows each read. Raises if a missing object may only be out of these credentials' sight."""

    async def explain(self, op: Operation[Api], problem: CallError) -> str:
        """What to tell the user of a call that failed."""
        return problem.detail

    def rules_of(self, resource: Any) -> Sequence[Rule]:
        rules: Sequence[Rule] = resource.review
        return rules

    @classmethod
    def knows(cls, mode: Mode, type: str) -> bool:
        return type in cls.types.get(mode, ()) or type in cls.gone.get(mode, ())

    def _type(self, mode: Mode, name: str) -> LoadedType:
        if (mode, name) not in self._loaded:
            if detail := self.gone.get(mode, {}).get(name):
                raise failure(f"{name} no longer exists", detail)
            self._loaded[mode, name] = LoadedType(resolve_name(self.types[mode][name])(), self._defaults)
        return self._loaded[mode, name]

    async def config_schema(self) -> BlockSchema:
        return block_schema(self.config_fields, self._defaults)

    async def type_names(self, mode: Mode) -> Collection[str]:
        return self.types.get(mode, {}).keys()

    async def schema(self, mode: Mode, type: str) -> Schema | None:
        return self._type(mode, type).schema if self.knows(mode, type) else None

    async def validate_config(self, config: Object) -> list[Diagnostic]:
        data = to_plain(config)
        return [*check_retired(self.config_fields, data), *check_block(self.config_fields, data)]

    async def validate(self, mode: Mode, type: str, config: Object) -> list[Diagnostic]:
        kind = self._type(mode, type)
        found, data = list(check_retired(kind.fields, to_plain(config))), kind.arguments(config)
        if successor := kind.declaration.successor:
            detail = f"{type} is retired, though berm still runs it. Its successor is {successor}."
            found.append(warning(f"Deprecated {'resource' if mode == 'managed' else 'data source'}", detail))
        return found + (list(check_block(kind.fields, data)) or list(kind.declaration.validate(data)))

    async def upgrade(self, type: str, version: int, stored: dict[str, Any]) -> Object:
        kind = self._type("managed", type)
        if version > kind.schema.version:
            detail = f"This {type} has schema version {version}, and berm knows only up to {kind.schema.version}."
            raise failure("Resource instance managed by newer provider version", detail)
        try:
            values = wire.from_state(kind.fields, kind.declaration.migrate(stored))
        except wire.UNREADABLE:
            raise failure("Invalid resource instance data in state", f"This is not the shape of a {type}.") from None
        kind.declaration.upgrade(values)
        return kind.value(values)

    async def import_object(self, type: str, id: str) -> Reply:
        kind = self._type("managed", type)
        values = {name: field.default for name, field in kind.fields.items()} | kind.declaration.identify(id)
        return Reply(kind.instance(values, {"importing": True, "implied": {}}, b""))

    async def read(self, type: str, current: Instance) -> Reply:
        kind = self._type("managed", type)
        resource: Resource[Api] = kind.declaration
        op: Operation[Api] = Operation(resource, "read", to_plain(current.value), notes_of(current))
        op.prior = to_plain(current.value)
        op.importing = op.notes.pop("importing", False)
        op.notes.pop(ERRANDS, None)
        if op.importing and (resource.restated or resource.trusted):
            op.notes[UNCOMPARED] = True
        async with self._connected(resource, op):
            exists = True
            if await has_departed(resource, op):
                exists = False
            elif isinstance(resource, Recoverable) and UNFINISHED in op.notes:
                exists = await resource.resolve(op)
            else:
                # An import has no prior values to fall back on.
                with nullcontext() if op.importing else wire.leniently():
                    exists = await resource.read(op)
            await self.witness(resource, op, exists)
            if exists and isinstance(resource, Recoverable):
                await resource.notice_twins(op)
        return kind.reply(op, current.private, exists)

    async def read_data(self, type: str, config: Object) -> Reply:
        kind = self._type("data", type)
        source: DataSource[Api] = kind.declaration
        values = {n: kind.fields[n].default if value is None else value for n, value in to_plain(config).items()}
        op: Operation[Api] = Operation(source, "read", values, {})
        op.config = dict(values)
        async with self._connected(source, op):
            await source.read(op)
        return Reply(Instance(kind.value(op.values)), tuple(op.warnings))

    async def restate(self, type: str, prior: Instance, config: Object) -> Reply:
        kind = self._type("managed", type) if type in self.types["managed"] else None
        if kind is None or not (kind.declaration.restated or kind.declaration.trusted):
            return Reply(None)
        notes = notes_of(prior)
        if UNFINISHED in notes or not (kind.declaration.restated or UNCOMPARED in notes):
            return Reply(None)
        op: Operation[Api] = Operation(kind.declaration, "read", to_plain(prior.value), notes)
        draft = Draft(kind.fields, to_plain(prior.value), kind.arguments(config), notes, self._defaults)
        op.prior, op.config = draft.prior or {}, draft.config
        op.changed = set(filter(draft.changes, kind.declaration.restated))
        if not op.changed and UNCOMPARED not in notes:
            return Reply(None)
        async with self._connected(kind.declaration, op):
            if kind.declaration.trusted and UNCOMPARED in notes:
                await kind.declaration.reconcile(op)
            await kind.declaration.restate(op)
        return kind.reply(op, prior.private, exists=True)

    def _hashed(self, type: str) -> tuple[HashedText, ...]:
        return self._type("managed", type).declaration.hashed if type in self.types["managed"] else ()

    def keeps_texts(self, type: str) -> bool:
        return bool(self._hashed(type))

    def texts_due(self, texts: Texts) -> bool:
        return any(text.is_due(texts) for text in self._hashed(texts.type))

    async def keep_texts(self, texts: Texts) -> Instance:
        for text in self._hashed(texts.type):
            if text.is_due(texts):
                texts = structs.replace(texts, instance=await text.keep(texts, partial(self._text_key, texts)))
        return texts.instance

    async def compare_texts(self, texts: Texts, *, offline: bool) -> tuple[TextChange, ...]:
        key_source = partial(self._text_key, texts, offline)
        return tuple(filter(None, [await text.compare(texts, key_source) for text in self._hashed(texts.type)]))

    async def _text_key(self, texts: Texts, offline: bool = False) -> str | None:
        """A `KeySource`."""
        resource: Resource[Api] = self._type("managed", texts.type).declaration
        values = to_plain(texts.instance.value)
        if offline or values["id"] in self._text_keys:
            return self._text_keys.get(values["id"])
        op: Operation[Api] = Operation(resource, "read", values, notes_of(texts.instance))
        op.prior = dict(values)
        try:
            await self.connect(resource, op)
        except BermError:
            return None
        try:
            return await asyncio.wait_for(resource.text_key(op), _KEY_SECONDS)
        except (BermError, TimeoutError) as problem:
            return "" if isinstance(problem, Refusal) and problem.status in (403, 404) else None

    async def plan(self, request: PlanRequest) -> PlanReply:
        kind, prior = self._type("managed", request.type), request.prior
        before = to_plain(prior.value) if prior else None
        draft = Draft(kind.fields, before, kind.arguments(request.config), notes_of(prior), self._defaults)
        draft.accept_implied(draft.notes.get("implied", {}))
        kind.declaration.amend(draft)
        work_left = has_work_left(draft.notes)
        # As in the Go SDK, new timeouts alone are no change.
        own = (name for name in kind.declaration.fields if not kind.spellings.is_former(name))
        if prior and not work_left and not any(map(draft.changes, own)):
            return PlanReply(prior, lenient=True, warnings=tuple(draft.warnings))
        values = draft.planned
        if UNFINISHED in draft.notes:  # all that its create left to the API is still to be learnt
            fresh = Draft(kind.fields, None, draft.config, {}, self._defaults).planned
            values = values | {name: value for name, value in fresh.items() if name != "id" and not is_known(value)}
        return PlanReply(
            Instance(kind.value(values), prior.private if prior else b""),
            tuple(draft.replacing),
            lenient=True,
            warnings=tuple(draft.warnings),
            work_left=work_left,
            recoverable=isinstance(kind.declaration, Recoverable) and kind.declaration.proof is not None,
        )

    async def review(self, own: Sequence[Subject], others: Sequence[Subject], *, checks: bool) -> None:
        survey = Survey(own, others, self._reach, checks)
        survey.trace_unknowns()
        let_go_first([item for item in survey.items if item.own])
        rules = [
            (item, rule)
            for item in survey.items
            if item.subject.action != "no-op" and item.subject.type in self.types["managed"]
            for rule in self.rules_of(self._type("managed", item.subject.type).declaration)
        ]
        pending = [rule(item) for item, rule in rules if item.own]
        usages = [(item, rule) for item, rule in rules if checks and isinstance(rule, Usage)]
        await asyncio.gather(check_quotas(usages), *filter(None, pending))
        # Another provider block may be making the very account that this one logs in to.
        if survey.unanswered and not any(item.writes and not item.own for item in survey.items):
            first = next(item for item in survey.items if item.subject.action != "no-op")
            first.subject.findings.append(warning("The plan was not checked in full", survey.unanswered[0]))

    async def _reach(self, item: Item[Api]) -> Api:
        if not item.own or any(isinstance(item.wanted.get(name), Unknown) for name in self.placement):
            raise UntoldError
        resource = self._type("managed", item.subject.type).declaration
        values = without_unknowns(item.after) if item.creates else dict(item.before)
        op: Operation[Api] = Operation(resource, "read", values, {} if item.creates else notes_of(item.subject.prior))
        op.prior = {} if item.creates else item.before
        try:
            await self.connect(resource, op)
        except BermError as problem:
            raise CallError(problem.diagnostics[0].detail) from None
        return op.api

    async def apply(self, request: ApplyRequest) -> Reply:
        kind, prior = self._type("managed", request.type), request.prior
        resource: Resource[Api] = kind.declaration
        action: Action = "delete" if request.planned is None else "update" if prior else "create"
        start = request.planned or prior
        assert start
        if prior and action == "update" and UNFINISHED in notes_of(prior):
            return await self._resume(request, prior)
        planned = to_plain(start.value)
        config = kind.arguments(request.config) if request.config else {}
        notes = notes_of(prior) if prior else notes_for_resending(request.earlier_create, config)
        op: Operation[Api] = Operation(resource, action, without_unknowns(planned), notes)
        op.config = config
        if prior:
            op.prior = to_plain(prior.value)
            op.changed = {n for n, new in planned.items() if new != op.prior[n] and not isinstance(new, Unknown)}
        if action == "delete":
            return await self._change(request, op, start.private, partial(delete_on_record, resource))
        return await self._change(request, op, start.private, getattr(resource, action))

    async def _change(
        self,
        request: ApplyRequest,
        op: Operation[Api],
        private: bytes,
        act: Callable[[Operation[Api]], Awaitable[None]],
    ) -> Reply:
        kind = self._type("managed", request.type)
        op.journal = lambda values: request.record(None if values is None else kind.instance(values, op.notes, private))
        op.is_managed = request.is_managed
        async with self._connected(kind.declaration, op):
            if isinstance(kind.declaration, Recoverable):
                await kind.declaration.discard_twins(op)
            await act(op)
        if op.text_key:
            self._text_keys[op["id"]] = op.text_key
        wire.fill_blocks(kind.fields, op.values)
        return kind.reply(op, private, exists=op.action != "delete")

    async def _resume(self, request: ApplyRequest, prior: Instance) -> Reply:
        """Finishes the create as it was planned, and then makes whatever change the configuration has had since."""
        resource: Recoverable[Api] = self._type("managed", request.type).declaration
        assert request.config
        op: Operation[Api] = Operation(resource, "create", to_plain(prior.value), notes_of(prior))
        op.config = self._type("managed", request.type).arguments(request.config)
        reply = await self._change(request, op, prior.private, resource.resume)
        assert reply.instance
        rest = await self.plan(PlanRequest(request.type, reply.instance, request.config, request.config))
        if rest.planned is reply.instance or rest.requires_replace:
            return reply
        await request.record(reply.instance)
        updated = await self.apply(structs.replace(request, prior=reply.instance, planned=rest.planned))
        return Reply(updated.instance, reply.warnings + updated.warnings)

    @asynccontextmanager
    async def _connected(self, declaration: Declaration, op: Operation[Api]) -> AsyncIterator[None]:
        try:
            await self.connect(declaration, op)
            yield
        except CallError as problem:
            detail = redact(await self.explain(op, problem), op.secrets)
            raise failure(f"Cannot {op.action} the {declaration.noun}", detail) from None
