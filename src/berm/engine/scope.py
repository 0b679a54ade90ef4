"""The values in one instance of a module, as its expressions see them."""

from collections.abc import Iterable
from functools import partial
from types import NoneType

from berm.addresses import InstanceKey, ModuleInstance
from berm.config.model import Module
from berm.engine.linking import output_name
from berm.engine.nodes import CallNode, ModuleNodes, Node, ResourceNode
from berm.engine.provider_functions import ProviderFunctions
from berm.engine.references import find_referent
from berm.engine.repetition import Expansion, Names
from berm.engine.runtime import Runtime
from berm.functions import Functions
from berm.hcl import Context, Function, Traversal
from berm.values import EPHEMERAL, UNKNOWN, Object, Unknown, Value, mark


class Globals:
    """What is the same in every module."""

    def __init__(
        self, runtime: Runtime, root: ModuleNodes, timestamp: str | None, applying: bool, console: bool
    ) -> None:
        self._providers = runtime.providers
        self._make = partial(
            Functions, runtime.directory, runtime.environment, plan_time=timestamp, applying=applying, console=console
        )
        self._functions: dict[object, Functions] = {}
        self.constants: dict[str, Value] = {
            "root": root.config.module.directory,
            "cwd": str(runtime.cwd),
            "workspace": runtime.workspace,
            "applying": mark(applying and not console, EPHEMERAL),
        }

    def functions(self, module: Module) -> Functions:
        """Modules that name the same providers share them, and with that their parsed templates."""
        required = {name: requirement.source for name, requirement in module.requirements.items()}
        key = frozenset(required.items())
        if key not in self._functions:
            self._functions[key] = self._make(provided=ProviderFunctions(self._providers, required))
        return self._functions[key]


class ModuleScope:
    """Whatever has not been evaluated is unknown."""

    def __init__(
        self, nodes: ModuleNodes, address: ModuleInstance, shared: Globals, parent: "ModuleScope | None" = None
    ) -> None:
        self.nodes = nodes
        self.address = address
        self.parent = parent
        self.call_names: Names = {}  # the `count` or `each` of its module block
        self.memo: dict[int, Value] = {}
        self.values: dict[Node, Value] = {}  # for a resource or call, the whole value once something has needed it
        self.expansions: dict[Node, Expansion] = {}
        self.instances: dict[tuple[ResourceNode, InstanceKey], Value] = {}
        self.children: dict[tuple[CallNode, InstanceKey], ModuleScope] = {}
        self.context = Context(self)
        self._shared = shared
        self._functions = shared.functions(nodes.config.module)

    def call_context(self) -> Context:
        """Where the arguments of this instance's module block are evaluated."""
        assert self.parent
        return Context(self.parent, self.call_names)

    def set_instance(self, node: ResourceNode, key: InstanceKey, value: Value) -> None:
        self.instances[node, key] = value
        self.values.pop(node, None)

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        referent = find_referent(self.nodes, traversal)
        node = referent.node
        if node is None:
            name = str(traversal.steps[0].key)
            return self.nodes.config.module.directory if name == "module" else self._shared.constants[name], 1
        if isinstance(node, CallNode):
            return self._resolve_module(node, traversal)
        if node not in self.values and isinstance(node, ResourceNode) and node in self.expansions:
            pending = Unknown(node.schema.block.type)
            expansion = self.expansions[node]
            self.values[node] = expansion.assemble(lambda key: self.instances.get((node, key), pending), pending.type)
        if node not in self.values and isinstance(node, ResourceNode) and node.resource.mode == "ephemeral":
            return mark(UNKNOWN, EPHEMERAL), referent.used
        return self.values.get(node, UNKNOWN), referent.used

    def _resolve_module(self, call: CallNode, traversal: Traversal) -> tuple[Value, int]:
        expansion = self.expansions.get(call)
        if expansion is None or not expansion.known:
            return UNKNOWN, 1
        output = call.child.outputs.get(output_name(call, traversal) or "")
        if output is None:
            if call not in self.values:
                self.values[call] = expansion.assemble(lambda key: self.children[call, key].outputs())
            return self.values[call], 1
        # One output can be ready long before the others, so the whole value must not be kept from here.
        key = traversal.steps[1].key if expansion.kind in ("count", "for_each") else None
        if (
            type(key) is not bool
            and isinstance(key, (str, int, NoneType))
            and (child := self.children.get((call, key)))
        ):
            return child.values.get(output, UNKNOWN), 2 if key is None else 3
        return expansion.assemble(lambda key: self.children[call, key].outputs()), 1

    def outputs(self) -> Object:
        return Object({name: self.values.get(node, UNKNOWN) for name, node in self.nodes.outputs.items()})

    def function(self, name: str) -> Function | None:
        return self._functions.get(name)

    def function_names(self) -> Iterable[str]:
        return self._functions.names()
