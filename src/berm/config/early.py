"""Evaluation before any provider or state exists, for module sources and backend blocks."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from berm.config.model import Module, ModuleCall, Variable
from berm.diagnostics import did_you_mean, failure
from berm.hcl import Context, Expression, Function, Literal, Traversal
from berm.values import ConversionError, Null, Value, text, unmark

if TYPE_CHECKING:
    from berm.functions import Functions

RootVariables = Callable[[Variable], Value | None]
_Name = tuple[str, str]

_ONLY = "Only variables, locals, path and terraform.workspace are known that early"


class EarlyEvaluator:
    """Gives one module's variables and locals, each computed when first needed. It is an `hcl.Scope`."""

    def __init__(
        self,
        module: Module,
        directory: Path,
        environment: Mapping[str, str],
        root_variables: RootVariables,
        workspace: str = "default",
    ) -> None:
        self.memo: dict[int, Value] = {}
        self._module = module
        self._directory = directory
        self._environment = environment
        self._root_variables = root_variables
        self._workspace = workspace
        self._root = self
        self._caller: tuple[EarlyEvaluator, ModuleCall] | None = None
        self._values: dict[_Name, Value] = {}

    def child(self, call: ModuleCall, module: Module) -> "EarlyEvaluator":
        child = EarlyEvaluator(module, self._directory, self._environment, self._root_variables, self._workspace)
        child._root, child._caller = self._root, (self, call)
        return child

    def evaluate(self, expression: Expression, subject: str) -> Value:
        """`subject` says what the value is for, such as "the backend"."""
        if isinstance(expression, Literal):
            return expression.value
        return expression.evaluate(self.context(expression.traversals(), subject))

    def context(self, traversals: Iterable[Traversal], subject: str) -> Context:
        """A context in which expressions with these references can be evaluated."""
        context = Context(self)
        for kind, name in self._needed(traversals, subject):
            if kind == "local":
                self._values[kind, name] = self._module.locals[name].expression.evaluate(context)
            else:
                self._values[kind, name] = self._variable(self._module.variables[name], subject)
        return context

    def check(self, expression: Expression, subject: str) -> None:
        """Raises `BermError` unless the expression could be evaluated early. It asks for no value."""
        for kind, name in self._needed(expression.traversals(), subject):
            if kind == "var" and self._caller and (argument := self._caller[1].arguments.get(name)):
                self._caller[0].check(argument.expression, subject)

    def _needed(self, traversals: Iterable[Traversal], subject: str) -> Iterator[_Name]:
        """The variables and locals without a value yet, each after those it uses. A long chain needs no recursion."""
        done: set[_Name] = set()
        outermost = iter(traversals)
        waiting: dict[_Name, Iterator[Traversal]] = {}
        while True:
            traversal = next(next(reversed(waiting.values()), outermost), None)
            if traversal is None and not waiting:
                return
            if traversal is None:
                name = waiting.popitem()[0]
                done.add(name)
                yield name
            elif (name := self._name(traversal, subject)) in waiting:
                detail = f"{'.'.join(name)} depends on itself, and {subject} needs it."
                raise failure("Circular reference", detail, traversal.range)
            elif name[0] in ("var", "local") and name not in done and name not in self._values:
                uses = self._module.locals[name[1]].expression.traversals() if name[0] == "local" else ()
                waiting[name] = iter(uses)

    def _name(self, traversal: Traversal, subject: str) -> _Name:
        kind, range = traversal.root, traversal.range
        name = traversal.steps[0].key if traversal.steps else None
        if not isinstance(name, str):
            raise failure("Invalid reference", f'A name must follow "{kind}", as in {kind}.example.', range)
        if kind in ("var", "local"):
            declared = self._module.variables if kind == "var" else self._module.locals
            if name not in declared:
                summary = "Undefined variable" if kind == "var" else "Undefined local"
                raise failure(summary, f"This module declares no {kind}.{name}.{did_you_mean(name, declared)}", range)
        elif (kind, name) not in self._given:
            summary = "Module output not supported" if kind == "module" else "Dynamic value"
            detail = f"{range.text} cannot be used, because {subject} is needed before planning starts. {_ONLY}."
            raise failure(f"{summary} in static context", detail, range)
        return kind, name

    @cached_property
    def _given(self) -> dict[_Name, Value]:
        return {
            ("path", "module"): text(self._module.directory),
            ("path", "root"): text(self._root._module.directory),
            ("path", "cwd"): text(os.path.abspath(self._directory)),
            ("terraform", "workspace"): self._workspace,
            ("tofu", "workspace"): self._workspace,
        }

    def _variable(self, variable: Variable, subject: str) -> Value:
        value = None
        if self._caller is None:
            value = self._root_variables(variable)
        elif argument := self._caller[1].arguments.get(variable.name):
            value = self._caller[0].evaluate(argument.expression, subject)
        if value is None or (isinstance(unmark(value)[0], Null) and not variable.nullable):
            value = variable.default
        if value is None:
            detail = f'The variable "{variable.name}" has no value, and {subject} needs it before planning starts.'
            raise failure("No value for required variable", detail, variable.range)
        try:
            return variable.converted(value)
        except ConversionError as problem:
            detail = f"The value given for var.{variable.name} does not fit its type: {problem}."
            raise failure("Invalid value for input variable", detail, variable.range) from None

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        name = traversal.root, str(traversal.steps[0].key)
        return (self._values if name in self._values else self._given)[name], 1

    def function(self, name: str) -> Function | None:
        return self._root._functions.get(name)

    def function_names(self) -> Iterable[str]:
        return self._root._functions.names()

    @cached_property
    def _functions(self) -> "Functions":
        from berm.functions import Functions

        return Functions(self._directory, self._environment, plan_time=None, applying=False)
