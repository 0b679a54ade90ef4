"""What kind of value an expression may have. 0.11 converted freely where today's language does not."""

import re
from collections.abc import Callable

from berm.schema import BlockSchema
from berm.upgrade.modules import Address, Module
from berm.upgrade.prototype import TYPES
from berm.upgrade.syntax import (
    Call,
    Index,
    List,
    Modern,
    Node,
    Object,
    Operation,
    Reference,
    Scalar,
    String,
    bare,
    plain_text,
)
from berm.values import CollectionType, ObjectType, Type

# Given "provider", "resource" or "data", a type and the provider's source or local name. None if berm has no schema.
Schemas = Callable[[str, str, str], BlockSchema | None]

Kinds = frozenset[str]
STRING, NUMBER, FRACTION, BOOL, LIST, SET, MAP, UNKNOWN = (
    frozenset([name]) for name in ("string", "number", "fraction", "bool", "list", "set", "map", "unknown")
)
SEQUENCE = LIST | SET

_RESULTS = {
    LIST: "chunklist coalescelist compact concat distinct flatten formatlist keys list matchkeys slice sort split "
    "tolist values",
    MAP: "map merge tomap transpose zipmap",
    NUMBER: "ceil floor index length signum tonumber",
    FRACTION: "abs log max min pow",
    BOOL: "contains tobool",
}
_RESULT_OF = {name: kinds for kinds, names in _RESULTS.items() for name in names.split()}
_Name = tuple[Module, Address, bool]  # true for the kinds of its members
_SINGULAR = re.compile(r"(.*_)?(id|arn|name|address|ip|cidr|rendered|self_link)")


def split_reference(parts: list[str]) -> tuple[Address, list[str]]:
    length = 3 if parts[0] == "data" else 2
    return tuple(parts[:length]), parts[length:]


def step_into(type: Type | None, step: str) -> Type | None:
    if isinstance(type, ObjectType):
        return type.attributes.get(step)
    return type.element if isinstance(type, CollectionType) else None


def kinds_of_type(type: Type) -> Kinds:
    return MAP if isinstance(type, ObjectType) else frozenset([type.kind])


class Inference:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._named: dict[_Name, Kinds] = {}
        self._missing: list[_Name] | None = None  # what the name being worked out needs first

    def provider_schema(self, name: str) -> BlockSchema | None:
        return self._schemas("provider", name, name)

    def schema(self, module: Module, address: Address) -> BlockSchema | None:
        if address not in module.declared or address[0] in ("var", "local", "module"):
            return None
        type = TYPES.get(address[-2], address[-2])
        provider = (plain_text(module.setting(address, "provider")) or type.partition("_")[0]).partition(".")[0]
        return self._schemas("data" if address[0] == "data" else "resource", type, provider)

    def of(self, module: Module, node: Node) -> Kinds:
        match bare(node):
            case Scalar(text=text):
                return BOOL if text in ("true", "false") else FRACTION if "." in text else NUMBER
            case String():
                return STRING
            case List():
                return LIST
            case Object():
                return MAP
            case Reference(parts=parts):
                return self._reference(module, parts)
            case Index(target=target):
                return self._member(module, target)
            case Call(name="lookup", arguments=[target, _, *default]):
                return self._member(module, target).union(*(self.of(module, each) for each in default))
            case Call(name="element", arguments=[target, _]):
                return self._member(module, target) - UNKNOWN or STRING  # it took only flat lists
            case Call(name=name):
                return _RESULT_OF.get(name, STRING)
            case Operation(operator="(" | "?", operands=operands):
                return frozenset().union(*(self.of(module, each) for each in operands[-2:]))
            case Operation(operator="+" | "-" | "*" | "/" | "%", operands=operands):
                return FRACTION if any(self.of(module, each) & FRACTION for each in operands) else NUMBER
            case Operation():
                return BOOL
        return UNKNOWN

    def _member(self, module: Module, collection: Node) -> Kinds:
        collection = bare(collection)
        if isinstance(collection, Reference):
            address, rest = split_reference(collection.parts)
            if rest[:1] == ["*"]:
                return self._reference(module, [*address, *rest[1:]])
            return UNKNOWN if rest else self._name(module, address, members=True)
        of_strings = isinstance(collection, Call) and collection.name in ("split", "formatlist", "compact", "keys")
        return STRING if of_strings else UNKNOWN

    def _declared_members(self, module: Module, address: Address) -> Kinds:
        found: Kinds = frozenset()
        for owner, value in _values(module, address):
            members = members_of(value)
            found = found.union(*([UNKNOWN] if members is None else (self.of(owner, each) for each in members)))
        # A typed variable turns its members into strings.
        return found | STRING if found & (NUMBER | FRACTION | BOOL) else found or UNKNOWN

    def _reference(self, module: Module, parts: list[str]) -> Kinds:
        address, rest = split_reference(parts)
        if "*" in rest:
            return LIST
        if parts[0] == "count" or parts[-1] in ("#", "%") or (rest == ["count"] and parts[0] != "module"):
            return NUMBER
        if parts[0] in ("path", "terraform"):
            return STRING
        if parts[0] in ("var", "local"):
            return UNKNOWN if rest else self._name(module, address)
        if parts[0] == "module":
            child = module.children.get(parts[1])
            return self._name(child, ("output", *rest)) if child else UNKNOWN
        schema = self.schema(module, address)
        type: Type | None = schema.type if schema else None
        for step in rest[bool(rest) and rest[0].isdigit() :]:
            type = step_into(type, step)
        if type and type.kind != "dynamic":
            return kinds_of_type(type)
        return STRING if _SINGULAR.fullmatch(parts[-1]) else UNKNOWN

    def _name(self, module: Module, address: Address, members: bool = False) -> Kinds:
        name = module, address, members
        if name not in self._named and address in module.declared:
            if self._missing is None:
                self._work_out(name)
            else:
                self._missing.append(name)
        return self._named.get(name, UNKNOWN)

    def _work_out(self, wanted: _Name) -> None:
        """Without recursion, since a chain of locals can be long."""
        pending = [(wanted, False)]
        while pending:
            name, again = pending.pop()
            if again or name not in self._named:
                module, address, members = name
                self._missing = []
                self._named[name] = (self._declared_members if members else self._declared)(module, address)
                if self._missing and not again:
                    pending += [(name, True), *((each, False) for each in self._missing)]
        self._missing = None

    def _declared(self, module: Module, address: Address) -> Kinds:
        found = frozenset[str]().union(*(self.of(owner, value) for owner, value in _values(module, address)))
        if address[0] != "var":
            return found or UNKNOWN
        type = module.setting(address, "type")
        if plain_text(type) in ("list", "map"):
            return frozenset([plain_text(type) or ""])
        if isinstance(type, Modern):
            constructor = type.calls[0].name if type.calls else ""
            return frozenset([constructor]) if constructor in ("list", "set", "map") else UNKNOWN
        if found & (SEQUENCE | MAP):
            return found - UNKNOWN
        if type:
            return STRING | found & BOOL
        # On the command line, anything is a string.
        return found if module.callers and found and not found & UNKNOWN else found - UNKNOWN | STRING


def members_of(node: Node) -> list[Node] | None:
    if isinstance(node, Object):
        return [item.value for item in node.items]
    return node.elements if isinstance(node, List) else None


def _values(module: Module, address: Address) -> list[tuple[Module, Node]]:
    if address[0] == "var":
        return module.values_of(address[1])
    if address[0] == "local":
        return [(module, item.value) for item in module.declared.get(address, ())]
    value = module.setting(address, "value") if address[0] == "output" else None
    return [(module, value)] if value else []
