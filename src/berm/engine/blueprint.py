"""A configuration joined with its providers' schemas and sorted by dependency: all that needs no evaluation."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from berm.addresses import InstanceAddress, ModulePath, ProviderAddress, ProviderSource, ResourceName, implied_provider
from berm.config.model import Config, Import, LoadedConfig, Module, ProviderChoice, ProviderName, Provisioner
from berm.diagnostics import BermError, Diagnostic, error, failure
from berm.engine.ancestry import Ancestry
from berm.engine.bindings import Binder
from berm.engine.linking import Linker
from berm.engine.nodes import (
    Binding,
    ImportNode,
    LocalNode,
    ModuleNodes,
    Node,
    ProviderNode,
    ProvisionerBodies,
    ResourceNode,
    needs_of,
    with_needs,
)
from berm.engine.ordering import find_cycle, sort_graph
from berm.engine.plan import Change, Schemas
from berm.engine.provider_meta import provider_meta
from berm.engine.runtime import Catalog, ProviderPool
from berm.hcl import Body
from berm.schema import Decoder, check_ignored_path
from berm.state.model import Slot, State


class Blueprint:
    """Errors are collected in `diagnostics`, so that one run can report them all."""

    def __init__(self, config: LoadedConfig, providers: ProviderPool) -> None:
        self.config = config
        self.root = ModuleNodes(config.root)
        self.modules = {module.config.path: module for module in self.root.walk()}
        self.nodes: list[Node] = []  # each after all that it needs
        self.resources: dict[str, ResourceNode] = {}  # by `InstanceAddress.block`
        self.schemas = Schemas()
        self.diagnostics: list[Diagnostic] = list(config.warnings)
        self._providers = providers
        self._binder = Binder(self.root, providers.catalog)
        self._bound: set[ResourceNode] = set()  # those whose provider and schema were found
        self._decoded: set[ResourceNode] = set()  # those whose body fits that schema
        self._spellings: dict[ProviderSource, ProviderSource] = {}

    @classmethod
    async def build(
        cls,
        config: LoadedConfig,
        providers: ProviderPool,
        state: State | None = None,
        generating: bool = False,
        drift: Iterable[Change] = (),
    ) -> "Blueprint":
        """`state` must have its moves applied; `drift` names objects that have left it since.

        With `generating`, an import may name a resource that is not written.
        """
        self = cls(config, providers)
        await self._prepare(state, generating, drift)
        nodes = [node for module in self.modules.values() for node in module.members]
        linker = Linker(self.diagnostics, self._bound, self._decoded)
        for member in nodes:
            linker.link(member)
        self._sort(nodes)
        return self

    async def _prepare(self, state: State | None, generating: bool, drift: Iterable[Change]) -> None:
        """Finds each block's provider and schema."""
        objects = {change.slot: change.provider for change in drift}
        objects.update({slot: stored.provider for slot, stored in state.objects.items()} if state else {})
        for source in dict.fromkeys(provider.source for provider in objects.values()):
            self._spellings.setdefault(self._providers.catalog.identify(source), source)
        for module in self.modules.values():
            for node in module.resources.values():
                await self._prepare_resource(node)
        for block in self.root.imports:
            await self._prepare_import(block, generating)
        await self._add_undeclared(objects)
        for module in self.modules.values():
            for member in module.members:
                if isinstance(member, ProviderNode):
                    await self._prepare_provider(member)
        self.diagnostics += unmet_versions(self.config.root, self._providers.catalog)

    def stored_source(self, source: ProviderSource) -> ProviderSource:
        """State keeps the address it had for a provider, so that the tool that wrote it can still read it."""
        return self._spellings.get(self._providers.catalog.identify(source), source)

    @contextmanager
    def _checking(self, node: Node) -> Iterator[None]:
        try:
            yield
        except BermError as problem:
            node.broken = True
            self.diagnostics += [diagnostic.at(node.range) for diagnostic in problem.diagnostics]

    async def _bind(self, node: ResourceNode, binding: Binding) -> None:
        node.binding = binding
        node.needs[binding.node] = None
        source, resource = binding.node.source, node.resource
        node.schema = await self._providers.schema(source, resource.mode, resource.type)
        self._bound.add(node)
        for spelling in (source, self.stored_source(source)):
            self.schemas.resources[spelling, resource.mode, resource.type] = node.schema
        if module := self.modules.get(node.module.config.path):
            node.meta = provider_meta(module.config.module, source, self._providers)

    async def _prepare_resource(self, node: ResourceNode) -> None:
        block = node.declaration
        assert block
        self.resources[node.address] = node
        with self._checking(node):
            await self._bind(node, self._binder.bind(node.module, block.provider))
            node.decoder = Decoder(block.body, node.schema.block)
            self._decoded.add(node)
            for path, range in block.ignore_changes:
                if problem := check_ignored_path(node.schema.block, path):
                    self.diagnostics.append(problem.at(range))
            node.provisioners = self.prepare_provisioners(block.provisioners, block.connection)

    def prepare_provisioners(self, blocks: Iterable[Provisioner], connection: Body | None) -> list[ProvisionerBodies]:
        prepared = []
        for block in blocks:
            try:
                provisioner = self._providers.catalog.provisioner(block.type)
            except BermError as problem:
                raise BermError(*(diagnostic.at(block.range) for diagnostic in problem.diagnostics)) from None
            bodies = [body for body in (connection, block.connection) if body]
            connections = [Decoder(body, provisioner.connection_schema) for body in bodies]
            prepared.append(ProvisionerBodies(block, Decoder(block.body, provisioner.schema), connections))
        return prepared

    async def _prepare_provider(self, node: ProviderNode) -> None:
        if node.declaration is None and node.source not in {source for source, _, _ in self.schemas.resources}:
            node.broken = True  # the resources that imply it have said why
            return
        with self._checking(node):
            schema = await self._providers.unconfigured(node.source).config_schema()
            self.schemas.providers[node.source] = schema
            if node.declaration and not node.declaration.mocked:
                node.decoder = Decoder(node.declaration.body, schema)

    async def _prepare_import(self, node: ImportNode, generating: bool) -> None:
        block = node.declaration
        path = tuple(name for name, _ in block.to.module)
        module = self.modules.get(path)
        target = module.resources.get(block.to.resource) if module else None
        with self._checking(node):
            if target is None:
                if not generating or path or block.to.key or block.for_each:
                    raise missing_import_target(block.to.range.text, can_generate=not generating)
                target = self._undeclared(path, block.to.resource)
                if target not in self._bound:
                    await self._bind(target, self._binder.bind(self.root, _import_provider(block)))
            target.needs[node] = block.to.range

    def _undeclared(self, path: ModulePath, resource: ResourceName) -> ResourceNode:
        # Outside the call tree, so that it waits for no module and no reference can find it.
        module = ModuleNodes(Config(module=Module(directory=""), path=path))
        node = ResourceNode(module, resource, None)
        if node.address not in self.resources:
            self.root.members.append(node)
        return self.resources.setdefault(node.address, node)

    async def _add_undeclared(self, objects: dict[Slot, ProviderAddress]) -> None:
        for slot, provider in objects.items():
            address = slot.address
            if address.resource.mode == "managed" and address.block not in self.resources:
                node = self._undeclared(tuple(name for name, _ in address.module), address.resource)
                with self._checking(node):
                    await self._bind(node, self._binder.bind_stored(provider, str(slot)))

    @cached_property
    def ancestry(self) -> Ancestry:
        """It can be far larger than the configuration, and neither `validate` nor a first plan needs it."""
        return Ancestry(self.nodes)

    def node_of(self, address: InstanceAddress) -> ResourceNode:
        return self.resources[address.block]

    def _sort(self, nodes: list[Node]) -> None:
        self.nodes = sort_graph(nodes, needs_of)
        if len(self.nodes) < len(nodes):
            ordered = set(self.nodes)
            loop = find_cycle(dict.fromkeys(node for node in nodes if node not in ordered), needs_of)
            self.diagnostics.append(_cycle_error(loop))
        declared = (
            node for node in self.resources.values() if node.declaration and node.declaration.create_before_destroy
        )
        for early in creating_first(declared):
            early.create_before_destroy = True


def unmet_versions(root: Config, catalog: Catalog) -> Iterator[Diagnostic]:
    """Of the plugins that are in use so far."""
    for config in root.walk():
        for wanted in config.module.requirements.values():
            try:
                catalog.check_version(wanted.source, wanted.version)
            except BermError as problem:
                yield from (diagnostic.at(wanted.range) for diagnostic in problem.diagnostics)


def creating_first(nodes: Iterable[Node]) -> set[ResourceNode]:
    """`create_before_destroy` spreads to all that a resource depends on."""
    return {node for node in with_needs(nodes) if isinstance(node, ResourceNode)}


def missing_import_target(address: str, can_generate: bool) -> BermError:
    hint = " Write that resource block, or let plan write it with -generate-config-out=FILE." * can_generate
    return not_declared(address, hint)


def not_declared(address: object, hint: str) -> BermError:
    return failure("Configuration for import target does not exist", f"{address} is not in the configuration.{hint}")


def _import_provider(block: Import) -> ProviderChoice:
    return block.provider or ProviderChoice(ProviderName(implied_provider(block.to.resource.type)), block.range)


def _cycle_error(loop: list[Node]) -> Diagnostic:
    if len(loop) == 1 and isinstance(loop[0], LocalNode):
        return error(
            "Self-referencing local value", f"{loop[0].name} cannot use its own result.", loop[0].needs[loop[0]]
        )
    lines = []
    places = []
    for node, need in zip(loop, loop[1:] + loop[:1], strict=True):
        place = node.needs[need]
        places.append(place)
        where = f"{place.source.filename}:{place.line}" if place else ""
        lines.append(
            f"  {node.address} refers to {need.address} ({where})"
            if place
            else f"  {node.address} waits for {need.address}"
        )
    if len(lines) > 40:
        lines[20:-20] = [f"  ... and {len(lines) - 40} more"]
    names = ", ".join(node.address for node in loop[:10]) + ", ..." * (len(loop) > 10)
    detail = "These depend on each other, so none can come first:\n" + "\n".join(lines)
    return error(f"Cycle: {names}", detail, next(filter(None, places), None))
