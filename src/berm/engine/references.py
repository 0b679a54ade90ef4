"""What the names in an expression refer to."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec import Struct

from berm.addresses import Mode, ResourceName
from berm.diagnostics import BermError, did_you_mean, failure
from berm.engine.nodes import ModuleNodes, Node, ResourceNode
from berm.hcl import Step, Traversal

NodeT = TypeVar("NodeT", bound=Node)

# Names that the block being evaluated supplies, with what to say where it does not.
_SUPPLIED = {
    "count": (
        'Reference to "count" in non-counted context',
        'The "count" object can only be used in "module", "resource" and "data" blocks that set "count".',
    ),
    "each": (
        'Reference to "each" in context without for_each',
        'The "each" object can only be used in blocks that set "for_each".',
    ),
    "self": (
        'Invalid "self" reference',
        'The "self" object can only be used in a resource\'s provisioner, connection and postcondition blocks.',
    ),
}
_ATTRIBUTES = {
    "path": ("module", "root", "cwd"),
    "terraform": ("workspace", "applying"),
    "tofu": ("workspace", "applying"),
    "count": ("index",),
    "each": ("key", "value"),
}
_MODES: dict[str, Mode] = {"data": "data", "ephemeral": "ephemeral", "resource": "managed"}
_KINDS = {"managed": "managed resource", "data": "data resource", "ephemeral": "ephemeral resource"}


class Referent(Struct, gc=False):
    node: Node | None  # None for `path.*` and `terraform.*`
    used: int  # how many of the traversal's steps name it


def find_referent(module: ModuleNodes, traversal: Traversal) -> Referent:
    root = traversal.root
    if root == "var":
        return Referent(_named(module, module.variables, traversal, "input variable"), 1)
    if root == "local":
        return Referent(_named(module, module.locals, traversal, "local value"), 1)
    if root == "module":
        return Referent(_named(module, module.calls, traversal, "module"), 1)
    if root in _SUPPLIED:
        raise failure(*_SUPPLIED[root], traversal.range)
    if root in _ATTRIBUTES:
        check_supplied(traversal)
        return Referent(None, 1)
    if root in _MODES:
        name, used = _name(traversal, 1), 2
        resource = ResourceName(_MODES[root], _name(traversal, 0), name)
    else:
        resource, used = ResourceName("managed", root, _name(traversal, 0)), 1
    node = module.resources.get(resource)
    if node is None:
        raise _undeclared_resource(module, resource, traversal)
    return Referent(node, used)


def check_supplied(traversal: Traversal) -> None:
    """For a name that stands for no block, such as `each` or `path`."""
    root = traversal.root
    if root in _ATTRIBUTES and (name := _name(traversal, 0)) not in _ATTRIBUTES[root]:
        known = ", ".join(f"{root}.{attribute}" for attribute in _ATTRIBUTES[root])
        raise failure(f'Invalid "{root}" attribute', f'There is no "{root}.{name}", only {known}.', traversal.range)


def _name(traversal: Traversal, position: int) -> str:
    steps = traversal.steps
    if position < len(steps) and steps[position].is_attribute:
        return str(steps[position].key)
    root = traversal.root
    if root in ("var", "local", "module", *_ATTRIBUTES):
        detail = f'The "{root}" object cannot be accessed directly. Name one of its attributes, as in {root}.NAME.'
    elif root in _MODES:
        detail = f'"{root}" must be followed by a type and a name, as in {root}.TYPE.NAME.'
    else:
        detail = (
            "A reference to a resource type must be followed by the resource's name. "
            f'If you meant the text "{root}", put it in quotes.'
        )
    raise failure("Invalid reference", detail, traversal.range)


def _named(module: ModuleNodes, nodes: Mapping[str, NodeT], traversal: Traversal, kind: str) -> NodeT:
    name = _name(traversal, 0)
    if name in nodes:
        return nodes[name]
    detail = f'No {kind} named "{name}" is declared in {module}.{did_you_mean(name, nodes)}'
    raise failure(f"Reference to undeclared {kind}", detail, traversal.range)


def _undeclared_resource(module: ModuleNodes, resource: ResourceName, traversal: Traversal) -> BermError:
    detail = f'There is no {_KINDS[resource.mode]} "{resource.type}" "{resource.name}" definition in {module}.'
    namesakes = [str(other) for other in module.resources if (other.type, other.name) == (resource.type, resource.name)]
    hint = did_you_mean(str(resource), namesakes or map(str, module.resources))
    return failure("Reference to undeclared resource", detail + hint, traversal.range)


def split_key(node: ResourceNode, traversal: Traversal, used: int) -> tuple[Step | None, tuple[Step, ...]]:
    """The step that picks an instance, if there is one, and the steps into that instance."""
    rest = traversal.steps[used:]
    repetition = node.declaration and node.declaration.repetition
    if not rest or not repetition or repetition.kind == "enabled":
        if rest and not rest[0].is_attribute and not isinstance(rest[0].key, str):
            detail = f'Because {node.name} does not have "count" or "for_each" set, references to it take no index key.'
            raise failure("Unexpected resource instance key", detail, traversal.range)
        return None, rest
    if rest[0].is_attribute:
        example = "count.index" if repetition.kind == "count" else "each.key"
        raise failure(
            "Missing resource instance key",
            f'Because {node.name} has "{repetition.kind}" set, its attributes must be accessed on specific instances, '
            f"as in {node.name}[{example}].",
            traversal.range,
        )
    return rest[0], rest[1:]
