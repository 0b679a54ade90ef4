"""Turns the references in each block into edges, and checks them while it does."""

from collections.abc import Collection, Container, Iterable

from msgspec import structs

from berm.config.model import Condition, Repetition
from berm.diagnostics import BermError, Diagnostic, failure, warning
from berm.engine.nodes import (
    CallNode,
    CheckNode,
    ImportNode,
    LocalNode,
    ModuleNodes,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    VariableNode,
)
from berm.engine.references import check_supplied, find_referent, split_key
from berm.hcl import Expression, Traversal
from berm.schema import check_path
from berm.values import Path


def _supplied(repetition: Repetition | None) -> tuple[str, ...]:
    return {"count": ("count",), "for_each": ("each",)}.get(repetition.kind, ()) if repetition else ()


def _traversals(*expressions: Expression | None) -> list[Traversal]:
    return [traversal for expression in expressions if expression for traversal in expression.traversals()]


def _of_conditions(conditions: Iterable[Condition]) -> list[Traversal]:
    return [traversal for rule in conditions for traversal in _traversals(rule.condition, rule.message)]


class Linker:
    """Of the resources, only the `bound` ones have a schema and the `decoded` ones a decoder. The rest have errors."""

    def __init__(self, diagnostics: list[Diagnostic], bound: Container[Node], decoded: Container[Node]) -> None:
        self._diagnostics = diagnostics
        self._bound = bound
        self._decoded = decoded

    def link(self, node: Node) -> None:
        match node:
            case LocalNode():
                self._refer(node, node.expression.traversals())
            case ResourceNode():
                self._link_resource(node)
            case VariableNode():
                if node.argument and (call := node.module.call):
                    supplied = _supplied(call.declaration.repetition)
                    self._refer(node, node.argument.expression.traversals(), supplied, module=call.module)
                self._refer(node, _of_conditions(node.declaration.validations), itself=True)
            case OutputNode(declaration=output):
                self._refer(node, _traversals(output.expression) + _of_conditions(output.preconditions))
                self._depend(node, output.depends_on)
            case CallNode(declaration=block):
                self._refer(node, _traversals(block.repetition.expression if block.repetition else None))
                keys = _traversals(*(choice.key for choice in block.providers.values()))
                self._refer(node, keys, _supplied(block.repetition))
                self._depend(node, block.depends_on)
            case ProviderNode() if node.declaration and node.decoder:
                self._refer(node, _traversals(node.declaration.for_each))
                self._refer(node, node.decoder.traversals, ("each",) if node.declaration.for_each else ())
            case CheckNode():
                self._refer(node, _of_conditions(node.declaration.assertions))
            case ImportNode(declaration=spec):
                self._refer(node, _traversals(spec.for_each))
                parts = _traversals(spec.id, spec.to.key, *(key for _, key in spec.to.module))
                self._refer(node, parts, ("each",) if spec.for_each else ())

    def _link_resource(self, node: ResourceNode) -> None:
        block = node.declaration
        if block is None:
            return
        supplied = _supplied(block.repetition)
        if node in self._decoded:
            self._refer(node, node.decoder.traversals, supplied)
        if block.repetition:
            self._refer(node, block.repetition.expression.traversals())
        others = _traversals(block.provider.key, *block.replace_triggered_by) + _of_conditions(block.preconditions)
        self._refer(node, others, supplied)
        self._refer(node, _of_conditions(block.postconditions), (*supplied, "self"))
        for provisioner in node.provisioners:
            for body in (provisioner.body, *provisioner.connections):
                self._refer(node, body.traversals, (*supplied, "self"), itself=True)
        self._depend(node, block.depends_on)

    def _refer(
        self,
        node: Node,
        traversals: Iterable[Traversal],
        supplied: Collection[str] = (),
        *,
        module: ModuleNodes | None = None,
        itself: bool = False,
    ) -> list[Node]:
        """`supplied` are the names that the block provides, and `itself` whether it may refer to itself."""
        found = []
        for traversal in traversals:
            try:
                if traversal.root in supplied:
                    check_supplied(traversal)
                    continue
                need = self._need(node, module or node.module, traversal)
                if need is node and isinstance(node, ResourceNode) and not itself:
                    detail = f"Configuration for {node.name} may not refer to itself."
                    raise failure("Self-referential block", detail, traversal.range)
            except BermError as problem:
                node.broken = True
                self._diagnostics += [diagnostic.at(traversal.range) for diagnostic in problem.diagnostics]
                continue
            if need and not (itself and need is node):
                node.needs[need] = node.needs.get(need) or traversal.range
                found.append(need)
        return found

    def _depend(self, node: Node, traversals: tuple[Traversal, ...]) -> None:
        for traversal in traversals:
            reads = len(node.reads)
            node.depends_on += self._refer(node, [traversal])
            if any(path for _, _, path in node.reads[reads:]):
                detail = "References in depends_on must be to a whole object, not to an attribute of an object."
                self._diagnostics += failure("Invalid depends_on reference", detail, traversal.range).diagnostics
            del node.reads[reads:]

    def _need(self, node: Node, module: ModuleNodes, traversal: Traversal) -> Node | None:
        referent = find_referent(module, traversal)
        target = referent.node
        if isinstance(target, CallNode):
            return self._module_need(target, traversal)
        if isinstance(target, ResourceNode):
            key, steps = split_key(target, traversal, referent.used)
            path: Path = tuple([step.key for step in steps if isinstance(step.key, (str, int))])
            if target in self._bound and (problem := check_path(target.schema.block, steps)):
                if problem.severity == "error":
                    raise BermError(problem)
                self._diagnostics.append(problem.at(traversal.range))
            check = target.declaration.check if target.declaration else ""
            if check and not (isinstance(node, CheckNode) and node.declaration.name == check):
                detail = f'{target.name} belongs to the check block "{check}", and can only be used there.'
                raise failure("Reference to scoped resource", detail)
            node.reads.append((target, key.key if key and isinstance(key.key, (str, int)) else None, path))
        return target

    def _module_need(self, call: CallNode, traversal: Traversal) -> Node:
        name = output_name(call, traversal)
        if name is None:
            return call.close
        output = call.child.outputs.get(name)
        if output is None:
            return call.close  # evaluation says what is wrong, unless `try` or `can` expects it
        if message := output.declaration.deprecated:
            detail = f"The output {name} of {call.name} is deprecated: {message}"
            notice = warning("Value derived from a deprecated source", detail, traversal.range)
            self._diagnostics.append(deprecated_by(call.child, notice))
        return output


def deprecated_by(module: ModuleNodes, message: Diagnostic) -> Diagnostic:
    while module.call and module.call.declaration.source.startswith("."):
        module = module.call.module
    return structs.replace(message, deprecation="downloaded" if module.call else "local")


def output_name(call: CallNode, traversal: Traversal) -> str | None:
    """The one output that a reference to a module picks, as in `module.a.id` and `module.b[0].id`."""
    repetition = call.declaration.repetition
    steps = traversal.steps[2 if repetition and repetition.kind != "enabled" else 1 :]
    return str(steps[0].key) if steps and steps[0].is_attribute else None
