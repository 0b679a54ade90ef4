"""The names of modules, resources and providers, as configurations, plans and state write them."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from berm.values import quote_hcl

InstanceKey = int | str | None
Mode = Literal["managed", "data", "ephemeral"]

# The call names from the root to a module as written, and to one instance of it. The root's is empty.
ModulePath = tuple[str, ...]
ModuleInstance = tuple[tuple[str, InstanceKey], ...]

DEFAULT_REGISTRY = "registry.opentofu.org"


def format_key(key: InstanceKey) -> str:
    if key is None:
        return ""
    return f"[{key}]" if isinstance(key, int) else f"[{quote_hcl(key)}]"


def key_order(key: InstanceKey) -> tuple[int, int | str]:
    if key is None:
        return 0, 0
    return (1, key) if isinstance(key, int) else (2, key)


def module_path(module: ModuleInstance) -> ModulePath:
    return tuple([name for name, _ in module])


def unkeyed(path: ModulePath) -> ModuleInstance:
    return tuple([(name, None) for name in path])


def format_module(module: ModuleInstance) -> str:
    return ".".join([f"module.{name}{format_key(key)}" for name, key in module])


def in_module(module: ModuleInstance, name: str) -> str:
    return f"{format_module(module)}.{name}" if module else name


def module_order(module: ModuleInstance) -> tuple[object, ...]:
    return len(module), *[(name, key_order(key)) for name, key in module]


class ResourceName(Struct, frozen=True, gc=False, cache_hash=True):
    """A resource block, within its module."""

    mode: Mode
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type}.{self.name}" if self.mode == "managed" else f"{self.mode}.{self.type}.{self.name}"


# A resource block, or with None a whole module, whatever the instances.
Place = tuple[ModulePath, ResourceName | None]


def places_around(path: ModulePath, resource: ResourceName) -> list[Place]:
    """The block, and then each module that it is in, from the nearest."""
    return [(path, resource), *((path[:depth], None) for depth in range(len(path), 0, -1))]


def implied_provider(type: str) -> str:
    """The local name of the provider for a type of resource, unless its block names another."""
    return type.partition("_")[0].lower()


class InstanceAddress(Struct, frozen=True, gc=False, cache_hash=True):
    module: ModuleInstance
    resource: ResourceName
    key: InstanceKey = None

    def __str__(self) -> str:
        return in_module(self.module, f"{self.resource}{format_key(self.key)}")

    @property
    def block(self) -> str:
        """The address without any key, which is how state names a dependency."""
        return in_module(unkeyed(module_path(self.module)), str(self.resource))

    def targets(self) -> Iterator["Target"]:
        """Every target that contains this instance, each once."""
        module = self.module
        yield Target(module, self.resource)
        if self.key is not None:
            yield Target(module, self.resource, self.key)
        for depth, (name, key) in enumerate(module):
            yield Target((*module[:depth], (name, None)))
            if key is not None:
                yield Target(module[: depth + 1])

    def order(self) -> tuple[object, ...]:
        """A sort key that gives the peers' order."""
        resource = self.resource
        return module_order(self.module), resource.mode, resource.type, resource.name, key_order(self.key)


class Target(Struct, frozen=True):
    """A module or resource, or one instance of it, as `-target`, `moved` and `state rm` name them."""

    module: ModuleInstance
    resource: ResourceName | None = None
    key: InstanceKey = None

    def __str__(self) -> str:
        if self.resource is None:
            return format_module(self.module)
        return str(InstanceAddress(self.module, self.resource, self.key))

    def place(self, base: ModulePath = ()) -> Place:
        """`base` is the module in which the target is written."""
        return base + module_path(self.module), self.resource

    def contains(self, address: InstanceAddress) -> bool:
        """A last step without a key stands for all of its instances."""
        if self.resource is not None:
            return (self.module, self.resource) == (address.module, address.resource) and self.key in (
                None,
                address.key,
            )
        return self.contains_module(address.module)

    def contains_module(self, module: ModuleInstance) -> bool:
        depth = len(self.module) - 1
        if self.resource is not None or len(module) <= depth or module[:depth] != self.module[:depth]:
            return False
        return self.module[depth] in (module[depth], (module[depth][0], None))


class ProviderSource(Struct, frozen=True, order=True, cache_hash=True):
    host: str
    namespace: str
    type: str

    def __str__(self) -> str:
        return f"{self.host}/{self.namespace}/{self.type}"


BUILTIN_PROVIDER = ProviderSource("terraform.io", "builtin", "terraform")


class ProviderAddress(Struct, frozen=True, cache_hash=True):
    """One `provider` block, or the empty one that is implied; `key` picks an instance under `for_each`."""

    source: ProviderSource
    alias: str = ""
    module: ModulePath = ()
    key: InstanceKey = None

    def __str__(self) -> str:
        alias = f".{self.alias}" if self.alias else ""
        return in_module(unkeyed(self.module), f'provider["{self.source}"]{alias}{format_key(self.key)}')
