"""The one evaluator: what validate, plan, apply and the console all do with a node in a module instance."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from typing import Literal, TypeVar

from msgspec import structs

from berm.addresses import InstanceAddress, InstanceKey, ProviderAddress, in_module
from berm.config.model import Repetition
from berm.diagnostics import BermError, Diagnostic, Range, explain, failure, raise_errors
from berm.engine.blueprint import Blueprint
from berm.engine.conditions import Checks, Phase, as_warnings
from berm.engine.nodes import (
    CallNode,
    CheckNode,
    LocalNode,
    ModuleNodes,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    VariableNode,
)
from berm.engine.repetition import Expansion, Names, expand, unknown_expansion
from berm.engine.runtime import Runtime
from berm.engine.scope import Globals, ModuleScope
from berm.engine.variables import Given, any_value, deprecation, output_value, variable_value
from berm.hcl import Context
from berm.provider import Provider
from berm.provider.protocol import MetaTaker
from berm.provider.suspects import Suspects
from berm.schema import Decoder
from berm.values import NULL, STRING, ConversionError, Object, Unknown, Value, convert, unmark, unmark_deep
from berm.values.secrecy import censored, keep_out_of_logs

T = TypeVar("T")

# "observe" takes resources as the state has them, for refresh-only and destroy.
Stage = Literal["validate", "plan", "observe", "apply"]


class Walk:
    def __init__(
        self,
        blueprint: Blueprint,
        runtime: Runtime,
        stage: Stage,
        variables: Mapping[str, Given],
        timestamp: str | None = None,
        *,
        applying: bool = False,
        console: bool = False,
    ) -> None:
        self.blueprint = blueprint
        self.runtime = runtime
        self.stage = stage
        self.applying = applying
        self.shared = Globals(runtime, blueprint.root, timestamp, applying, console)
        self.root = ModuleScope(blueprint.root, (), self.shared)
        self.scopes: dict[ModuleNodes, list[ModuleScope]] = defaultdict(list, {blueprint.root: [self.root]})
        self.checks = Checks(blueprint.nodes)
        self.diagnostics: list[Diagnostic] = []
        self.held = AsyncExitStack()  # the ephemeral resources that are open
        self.suspects = Suspects()
        self._variables = variables
        self._providers: dict[tuple[ProviderNode, InstanceKey], tuple[ProviderAddress, Provider]] = {}

    def report(self, problem: Exception, range: Range | None, address: str = "") -> None:
        """Even a fault in berm only fails one object, so that the others are finished and saved."""
        self.diagnostics += [diagnostic.at(range, address) for diagnostic in explain(problem)]

    def attempt(self, node: Node, scope: ModuleScope) -> bool:
        """Evaluates a node that needs no provider."""
        try:
            if isinstance(node, LocalNode):
                scope.values[node] = node.expression.evaluate(scope.context)
            elif isinstance(node, VariableNode):
                self._variable(node, scope)
            elif isinstance(node, OutputNode):
                self.check(node, scope, "precondition")
                scope.values[node] = output_value(node, scope, self.stage)
            elif isinstance(node, CallNode):
                self._call(node, scope)
            elif isinstance(node, CheckNode):
                self.check(node, scope, "assertion")
        except Exception as problem:
            self.report(problem, node.range)
            return False
        if isinstance(node, (LocalNode, VariableNode, OutputNode)):
            self.suspects.consider(node.name, scope.values[node])
        return True

    async def guard(self, work: Awaitable[object], node: Node, address: object = "") -> bool:
        try:
            await work
        except Exception as problem:
            self.report(problem, node.range, str(address))
            return False
        return True

    def _variable(self, node: VariableNode, scope: ModuleScope) -> None:
        given = self._variables.get(node.declaration.name)
        if scope.parent:
            expression = node.argument.expression if node.argument else None
            given = Given(expression.evaluate(scope.call_context()), expression.range) if expression else None
        elif self.stage == "validate":
            given = Given(Unknown())
        scope.values[node] = variable_value(node, given)
        keep_out_of_logs(scope.values[node])
        if node.declaration.deprecated and given and not self.applying and (scope.parent or self.stage != "validate"):
            self.diagnostics += deprecation(node, given)
        self.check(node, scope, "validation")
        if self.stage == "validate":
            # A module is checked for any input, since its variables may switch off the blocks that they do not suit.
            scope.values[node] = any_value(node)

    def _call(self, node: CallNode, scope: ModuleScope) -> None:
        expansion = self.expand(node, scope)
        for key, names in expansion.instances.items() if expansion.known or self.stage == "validate" else ():
            child = ModuleScope(node.child, (*scope.address, (node.declaration.name, key)), self.shared, scope)
            child.call_names = names
            scope.children[node, key] = child
            self.scopes[node.child].append(child)

    def expand(self, node: CallNode | ResourceNode, scope: ModuleScope) -> Expansion:
        repetition = node.declaration.repetition if node.declaration else None
        expansion = scope.expansions[node] = self.repeat(repetition, scope.context, node.broken)
        if node in self.checks and expansion.known and isinstance(node, ResourceNode):
            self.checks.expect(
                node, (str(InstanceAddress(scope.address, node.resource, key)) for key in expansion.instances)
            )
        return expansion

    def repeat(
        self, repetition: Repetition | None, context: Context, broken: bool = False, allow_lists: bool = False
    ) -> Expansion:
        lenient = self.stage in ("validate", "observe")
        if self.stage != "validate":
            return expand(repetition, context, allow_unknown=lenient, allow_lists=allow_lists)
        try:
            if not broken:
                expand(repetition, context, allow_unknown=True, allow_lists=allow_lists)
        except BermError as problem:
            self.diagnostics += problem.diagnostics
        return unknown_expansion(repetition)

    def check(
        self, node: Node, scope: ModuleScope, phase: Phase, names: Names | None = None, address: object = None
    ) -> None:
        if node not in self.checks:
            return
        advisory = phase == "assertion" or (self.stage == "observe" and phase != "validation")
        planning = self.stage != "validate" and not self.applying
        name = str(address or in_module(scope.address, node.name))
        found = self.checks.run(
            node, name, phase, Context(scope, names or {}), warn_unknown=phase == "assertion" and planning
        )
        if self.stage == "validate" and phase != "validation":  # whether they hold is for a plan to say
            found = [diagnostic for diagnostic in found if not diagnostic.summary.endswith(" failed")]
        elif advisory:
            found = as_warnings(found)
        if isinstance(node, VariableNode):
            given = self._variables.get(node.declaration.name) if scope.parent is None else None
            found = [_at_argument(diagnostic, node, given) for diagnostic in found]
        raise_errors(found)
        self.diagnostics += found

    def provider_configs(self, node: ProviderNode, scope: ModuleScope) -> Iterable[tuple[InstanceKey, Value]]:
        block = node.declaration
        repetition = Repetition("for_each", block.for_each) if block and block.for_each else None
        for key, names in self.repeat(repetition, scope.context).instances.items():
            schema = self.blueprint.schemas.providers[node.source]
            yield key, node.decoder.evaluate(Context(scope, names)) if node.decoder else schema.empty

    async def configure(self, node: ProviderNode, scope: ModuleScope) -> None:
        source = self.blueprint.stored_source(node.source)
        for key, config in self.provider_configs(node, scope):
            address = ProviderAddress(source, node.local_name.alias, node.module.config.path, key)
            if node.declaration and node.declaration.mocked:
                provider = self.runtime.providers.unconfigured(node.source)
            else:
                with self.calling(node.decoder, node.range, address, config) as warn:
                    provider, warnings = await self.runtime.providers.configure(address, bare(config))
                    warn(warnings)
            self._providers[node, key] = address, provider

    def provider(self, node: ResourceNode, scope: ModuleScope, names: Names) -> tuple[ProviderAddress, Provider]:
        binding = node.binding
        if binding.key is None:
            return self.provider_instance(node, None)
        context = Context(scope, names)
        if binding.key_call:
            while scope.nodes.call is not binding.key_call:
                assert scope.parent
                scope = scope.parent
            context = scope.call_context()
        key, marks = unmark(binding.key.evaluate(context))
        try:
            key = convert(key, STRING)
            if marks or not isinstance(key, str):
                raise ConversionError("a string is required that is known at plan, and neither null nor sensitive")
        except ConversionError as problem:
            raise failure(
                "Invalid provider instance key", f"The key is unsuitable: {problem}.", binding.key.range
            ) from None
        return self.provider_instance(node, key)

    def provider_instance(self, node: ResourceNode, key: InstanceKey) -> tuple[ProviderAddress, Provider]:
        block = node.binding.node
        if found := self._providers.get((block, key)) or self._providers.get((block, None)):
            if node.meta is not None and isinstance(found[1], MetaTaker):
                found = found[0], found[1].with_meta(node.meta)
            stand_in = self.runtime.stand_in
            return (found[0], stand_in(node, *found)) if stand_in else found
        raise failure(
            "Provider instance not present",
            f'{node.address} needs the instance "{key}" of {block.address}, which its for_each does not have. '
            "A provider instance must stay until the objects that it made are destroyed.",
        )

    @contextmanager
    def calling(
        self, decoder: Decoder | None, range: Range | None, address: object, given: Value = NULL
    ) -> Iterator["Warn"]:
        """Ties what a provider says to the argument that it names. Yields a function that takes its warnings.

        `given` is what the provider has to work with, still marked, so that it cannot repeat a secret.
        """

        def censor(said: Diagnostic) -> Diagnostic:
            return structs.replace(said, summary=censored(said.summary, given), detail=censored(said.detail, given))

        def place(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
            return [placed(censor(diagnostic), decoder, range, address) for diagnostic in diagnostics]

        def warn(diagnostics: Iterable[Diagnostic]) -> None:
            if diagnostics:
                raise_errors(list(diagnostics))
                self.diagnostics += place(diagnostics)

        keep_out_of_logs(given)
        try:
            yield warn
        except BermError as problem:
            raise BermError(*place(problem.diagnostics)) from None


Warn = Callable[[Iterable[Diagnostic]], None]


def placed(said: Diagnostic, decoder: Decoder | None, range: Range | None, address: object) -> Diagnostic:
    """At the argument that a provider's message names, or else at the whole block."""
    return said.at((decoder and said.path and decoder.locate(said.path)) or range, str(address))


def bare(value: Value) -> Object:
    """An object without its marks, as a provider takes it."""
    unmarked = unmark_deep(value)[0]
    assert isinstance(unmarked, Object)
    return unmarked


def _at_argument(diagnostic: Diagnostic, node: VariableNode, given: Given | None) -> Diagnostic:
    """A failed validation points at the value that was given, and names the rule."""
    if diagnostic.summary != "Invalid value for variable":
        return diagnostic
    place = node.argument.expression.range if node.argument else given and given.range
    return structs.replace(
        diagnostic,
        detail=f"{diagnostic.detail}\n\nThis was checked by the validation rule at {diagnostic.range}.",
        range=node.range if node.declaration.secret else place or node.range,
    )
