"""The blocks of a configuration as nodes of a graph. A node stands for all instances of its block."""

from collections.abc import Collection, Iterable
from functools import cached_property

from msgspec import Struct

from berm.addresses import InstanceKey, ProviderSource, ResourceName, format_module, in_module, unkeyed
from berm.config.model import (
    Check,
    Config,
    Import,
    ModuleCall,
    Output,
    ProviderBlock,
    ProviderName,
    Provisioner,
    Resource,
    Variable,
)
from berm.diagnostics import Range
from berm.engine.ordering import reachable
from berm.hcl import Attribute, Expression
from berm.schema import Decoder, Schema
from berm.values import Object, Path


class Node:
    broken = False  # it has an error that rules out evaluating it

    def __init__(self, module: "ModuleNodes", name: str, range: Range | None) -> None:
        self.module = module
        self.name = name  # within its module, such as "var.size"
        self.range = range
        self.needs: dict[Node, Range | None] = {module.call: None} if module.call else {}
        self.depends_on: list[Node] = []  # the needs that `depends_on` names
        self.reads: list[tuple[ResourceNode, InstanceKey, Path]] = []
        module.members.append(self)

    @cached_property
    def address(self) -> str:
        return in_module(unkeyed(self.module.config.path), self.name)


def needs_of(node: Node) -> Collection[Node]:
    return node.needs


def with_needs(nodes: Iterable[Node]) -> set[Node]:
    """These, and all that they need, directly or not."""
    return reachable(nodes, needs_of)


class VariableNode(Node):
    def __init__(self, module: "ModuleNodes", declaration: Variable) -> None:
        super().__init__(module, f"var.{declaration.name}", declaration.range)
        self.declaration = declaration
        self.argument = module.call.declaration.arguments.get(declaration.name) if module.call else None


class LocalNode(Node):
    def __init__(self, module: "ModuleNodes", declaration: Attribute) -> None:
        super().__init__(module, f"local.{declaration.name}", declaration.name_range)
        self.expression = declaration.expression


class OutputNode(Node):
    def __init__(self, module: "ModuleNodes", declaration: Output) -> None:
        super().__init__(module, f"output.{declaration.name}", declaration.range)
        self.declaration = declaration


class CheckNode(Node):
    def __init__(self, module: "ModuleNodes", declaration: Check) -> None:
        super().__init__(module, f"check.{declaration.name}", declaration.range)
        self.declaration = declaration


class ImportNode(Node):
    def __init__(self, module: "ModuleNodes", declaration: Import) -> None:
        super().__init__(module, f"import of {declaration.to.range.text}", declaration.range)
        self.declaration = declaration


class ProviderNode(Node):
    decoder: Decoder | None = None  # None where no block is written

    def __init__(
        self, module: "ModuleNodes", name: ProviderName, source: ProviderSource, declaration: ProviderBlock | None
    ) -> None:
        super().__init__(module, f"provider.{name}", declaration.range if declaration else None)
        self.local_name = name
        self.source = source
        self.declaration = declaration


class Binding(Struct, frozen=True):
    """The provider block behind a resource, and the expression that picks one of its instances."""

    node: ProviderNode
    key: Expression | None = None
    key_call: "CallNode | None" = None  # where the key is written, if not in the resource


class ProvisionerBodies(Struct):
    declaration: Provisioner
    body: Decoder
    connections: list[Decoder]  # the resource's, then the provisioner's own


class ResourceNode(Node):
    """Without a declaration, it stands for objects that only the state or an import block still names."""

    binding: Binding
    schema: Schema
    decoder: Decoder
    meta: Object | None = None  # its module's `provider_meta` block for its provider
    create_before_destroy = False  # its own setting, or that of something that depends on it

    def __init__(self, module: "ModuleNodes", resource: ResourceName, declaration: Resource | None) -> None:
        super().__init__(module, str(resource), declaration.range if declaration else None)
        self.resource = resource
        self.declaration = declaration
        self.provisioners: list[ProvisionerBodies] = []


class CallNode(Node):
    """Decides the instances of a module. Everything in the module needs it."""

    def __init__(self, module: "ModuleNodes", declaration: ModuleCall, child: Config) -> None:
        super().__init__(module, f"module.{declaration.name}", declaration.range)
        self.declaration = declaration
        self.child = ModuleNodes(child, self)
        self.close = CloseNode(self)


class CloseNode(Node):
    """Needs everything in a module, and is what a reference to the whole module waits for."""

    def __init__(self, call: CallNode) -> None:
        super().__init__(call.module, f"{call.name} (as a whole)", call.range)
        self.call = call
        self.needs.update(dict.fromkeys([call, *call.child.members]))


class ModuleNodes:
    def __init__(self, config: Config, call: CallNode | None = None) -> None:
        module = config.module
        self.config = config
        self.call = call
        self.members: list[Node] = []
        self.variables = {name: VariableNode(self, variable) for name, variable in module.variables.items()}
        self.locals = {name: LocalNode(self, local) for name, local in module.locals.items()}
        self.resources = {name: ResourceNode(self, name, resource) for name, resource in module.resources.items()}
        self.calls = {name: CallNode(self, call, config.children[name]) for name, call in module.calls.items()}
        self.outputs = {name: OutputNode(self, output) for name, output in module.outputs.items()}
        self.checks = [CheckNode(self, check) for check in module.checks.values()]
        self.imports = [ImportNode(self, block) for block in module.imports]
        self.providers: dict[ProviderName, ProviderNode] = {}

    def walk(self) -> Iterable["ModuleNodes"]:
        yield self
        for call in self.calls.values():
            yield from call.child.walk()

    def __str__(self) -> str:
        return format_module(unkeyed(self.config.path)) or "the root module"
