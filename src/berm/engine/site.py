"""One instance of a resource block, and the provider calls that plan and apply both make for it."""

from contextlib import AbstractContextManager

from msgspec import Struct, structs

from berm.addresses import InstanceAddress, InstanceKey, in_module
from berm.config.model import Resource
from berm.diagnostics import BermError, error, failure
from berm.engine.conditions import Phase
from berm.engine.nodes import ResourceNode
from berm.engine.objects import Known, remember, with_marks, without_refinements
from berm.engine.plan import Action
from berm.engine.progress import Tracked
from berm.engine.repetition import Names
from berm.engine.scope import ModuleScope
from berm.engine.variables import refuse_infinity
from berm.engine.walk import Walk, Warn
from berm.hcl import Context
from berm.provider import Instance, PlanReply, PlanRequest
from berm.provider.protocol import DATA_ADDRESS
from berm.schema import ignore_changes, plan_problems, proposed_new, without_write_only, write_only_paths
from berm.state.model import Slot, StoredObject
from berm.values import (
    EPHEMERAL,
    HAS_INFINITY,
    NULL,
    MarkedPaths,
    Object,
    Path,
    Value,
    format_path,
    identical,
    is_known,
    traits,
    unmark_paths,
    value_at,
)


class Arguments(Struct):
    """A block's evaluated body, split from its marks."""

    config: Object
    marks: MarkedPaths
    marked: Value  # as it was evaluated


class Proposal(Struct):
    action: Action  # a replacement is always "delete-create" here
    config: Object
    planned: Instance
    after: Value  # marked
    replace_paths: tuple[Path, ...]
    lenient: bool
    in_place: Object | None = None  # for a replacement, what an update would have led to
    recoverable: bool = False


def evaluate_arguments(node: ResourceNode, context: Context) -> Arguments:
    marked = node.decoder.evaluate(context)
    config, marks = unmark_paths(marked)
    assert isinstance(config, Object)
    if marks and node.resource.mode != "ephemeral":
        allowed = write_only_paths(node.schema.block, config)
        marks = [(path, found) for path, found in marks if not any(path[: len(start)] == start for start in allowed)]
        problems = [
            error(
                "Ephemeral value used in non-ephemeral context",
                f"{format_path(path)[1:]} is kept in the state, so it cannot take an ephemeral value.",
                node.decoder.locate(path),
            )
            for path, found in marks
            if found & EPHEMERAL
        ]
        if problems:
            raise BermError(*problems)
    return Arguments(config, marks, marked)


class Site:
    def __init__(self, walk: Walk, node: ResourceNode, scope: ModuleScope, key: InstanceKey, names: Names) -> None:
        self.walk = walk
        self.node = node
        self.scope = scope
        self.names = names
        self.slot = Slot(InstanceAddress(scope.address, node.resource, key))
        self.provider_address, self.provider = walk.provider(node, scope, names)
        self._given: Value = NULL

    @property
    def block(self) -> Resource:
        assert self.node.declaration
        return self.node.declaration

    @property
    def check_block(self) -> str:
        """The address of the one that holds this data source."""
        return in_module(self.scope.address, f"check.{self.block.check}")

    def calling(self) -> AbstractContextManager[Warn]:
        return self.walk.calling(self.node.decoder, self.node.range, self.slot, self._given)

    def template(self) -> StoredObject:
        """How the configuration wants this instance stored."""
        if self.node.resource.mode != "managed":
            return StoredObject(provider=self.provider_address, attributes={})
        return StoredObject(
            provider=self.provider_address,
            attributes={},
            dependencies=self.walk.blueprint.ancestry.of(self.node),
            create_before_destroy=self.node.create_before_destroy,
        )

    def publish(self, value: Value) -> None:
        self.scope.set_instance(self.node, self.slot.address.key, value)

    def check(self, phase: Phase, value: Value | None = None) -> None:
        if self.node in self.walk.checks:
            names = self.names if value is None else {**self.names, "self": value}
            self.walk.check(self.node, self.scope, phase, names, self.slot)

    def check_all(self, value: Value) -> None:
        """For an instance that does not change."""
        self.check("precondition")
        self.check("postcondition", value)

    async def arguments(self) -> Arguments:
        self.check("precondition")
        arguments = evaluate_arguments(self.node, Context(self.scope, self.names))
        self._given = arguments.marked
        if traits(arguments.config) & HAS_INFINITY and self.node.resource.mode != "ephemeral":
            for name, value in arguments.config.items():
                refuse_infinity(value, self.node.decoder.locate((name,)))
        with self.calling() as warn:
            found = await self.provider.validate(self.node.resource.mode, self.node.resource.type, arguments.config)
            # An apply repeats the plan's calls, but need not repeat its warnings.
            warn(
                [diagnostic for diagnostic in found if diagnostic.severity == "error"] if self.walk.applying else found
            )
        return arguments

    async def read_data(self, arguments: Arguments) -> Known:
        with self.calling() as warn, Tracked(self.walk.runtime.listener, "read", self.slot) as tracked:
            DATA_ADDRESS.set(str(self.slot))
            reply = await self.provider.read_data(self.node.resource.type, arguments.config)
            warn(reply.warnings)
            if reply.instance is None:
                raise failure("Provider produced null object", f"The provider gave no result for {self.slot}.")
            known = remember(reply.instance, self.node.schema, arguments.marks, self.template())
            tracked.id = known.stored.id
        return known

    async def propose(self, arguments: Arguments, prior: Known | None, *, replace: bool = False) -> Proposal:
        """Asks the provider what it takes to get from the prior object to the configuration."""
        before = prior.instance if prior else None
        config = self.ignoring(before, arguments.config)
        reply = await self._ask(before, config)
        planned = reply.planned.value
        paths: tuple[Path, ...] = ()
        action: Action = "create"
        in_place = None
        if prior and before:
            if reply.lenient and not self.block.ignore_all_changes:  # the old SDK may have put a default back
                planned = self.ignoring(before, planned)
            paths = tuple([path for path in reply.requires_replace if differs(before.value, planned, path)])
            action = "no-op" if identical(before.value, planned) and not reply.work_left else "update"
            if paths or replace:
                action, config, in_place = "delete-create", arguments.config, planned
                reply = await self._ask(None, config)
                planned = reply.planned.value
        planned = without_write_only(self.node.schema.block, planned)
        after = with_marks(planned, arguments.marks, self.node.schema)
        instance = structs.replace(reply.planned, value=planned)
        return Proposal(action, config, instance, after, paths, reply.lenient, in_place, reply.recoverable)

    def ignoring(self, prior: Instance | None, value: Object) -> Object:
        block = self.block
        if prior is None or not (block.ignore_changes or block.ignore_all_changes):
            return value
        paths = None if block.ignore_all_changes else [path for path, _ in block.ignore_changes]
        return ignore_changes(self.node.schema.block, prior.value, value, paths)

    async def _ask(self, prior: Instance | None, config: Object) -> PlanReply:
        schema = self.node.schema.block
        before = prior.value if prior else None
        with self.calling() as warn:
            request = PlanRequest(self.node.resource.type, prior, config, proposed_new(schema, before, config))
            reply = await self.provider.plan(request)
            warn(() if self.walk.applying else reply.warnings)
            if not reply.lenient and (problems := plan_problems(schema, before, config, reply.planned.value)):
                raise self.provider_fault("invalid plan", problems)
        if reply.lenient and not is_known(reply.planned.value):
            # Such a provider may store another form, such as a hash, of which a template's prefix says nothing.
            planned = structs.replace(reply.planned, value=without_refinements(reply.planned.value))
            return structs.replace(reply, planned=planned)
        return reply

    def provider_fault(self, what: str, problems: list[str]) -> BermError:
        detail = f"For {self.slot}, the provider {self.provider_address.source} produced an {what}:\n"
        return failure(f"Provider produced {what}", detail + "\n".join(f"  - {problem}" for problem in problems))


def differs(before: Value, after: Value, path: Path) -> bool:
    old, new = value_at(before, path), value_at(after, path)
    return not identical(NULL if old is None else old, NULL if new is None else new)
