"""Which provider block a resource uses, through inheritance and `providers` arguments."""

from berm.addresses import ProviderAddress, ProviderSource
from berm.config import provider_source
from berm.config.model import ProviderBlock, ProviderChoice, ProviderName
from berm.diagnostics import Range, did_you_mean, failure
from berm.engine.nodes import Binding, ModuleNodes, ProviderNode
from berm.engine.runtime import Catalog


class Binder:
    def __init__(self, root: ModuleNodes, catalog: Catalog) -> None:
        self._root = root
        self._identify = catalog.identify
        self._blocks: dict[tuple[ModuleNodes, ProviderSource, str], ProviderNode] = {}
        for module in root.walk():
            for name, block in module.config.module.providers.items():
                if not (module.call and _is_empty(block)):  # in a child, an empty block only asks for the parent's
                    self._add(module, name, provider_source(module.config.module, name.name), block)

    def _add(
        self, module: ModuleNodes, name: ProviderName, source: ProviderSource, block: ProviderBlock | None
    ) -> ProviderNode:
        node = ProviderNode(module, name, source, block)
        module.providers.setdefault(name, node)
        self._blocks.setdefault((module, self._identify(source), name.alias), node)
        return node

    def bind(self, module: ModuleNodes, choice: ProviderChoice) -> Binding:
        name = choice.provider
        binding = self._find(module, name, provider_source(module.config.module, name.name), choice.range)
        if choice.key:
            binding = Binding(binding.node, choice.key)
        block = binding.node.declaration
        if bool(binding.key) != bool(block and block.for_each):
            need = "takes no instance key, since it has no" if binding.key else "needs an instance key, since it has"
            raise failure("Invalid provider reference", f"The provider {name} {need} for_each.", choice.range)
        return binding

    def _find(self, module: ModuleNodes, name: ProviderName, source: ProviderSource, range: Range | None) -> Binding:
        identity = self._identify(source)
        if node := self._blocks.get((module, identity, name.alias)):
            return Binding(node)
        if call := module.call:
            for inner, choice in call.declaration.providers.items():
                if (self._identify(provider_source(module.config.module, inner.name)), inner.alias) == (
                    identity,
                    name.alias,
                ):
                    outer = self._find(call.module, choice.provider, source, choice.range)
                    return Binding(outer.node, choice.key, call) if choice.key else outer
            if not name.alias:
                return self._find(call.module, name, source, range)
        if name.alias and name not in module.config.module.providers:
            hint = did_you_mean(str(name), map(str, module.providers))
            detail = f"There is no provider block for {name} in {module}, and none is passed to it.{hint}"
            raise failure("Provider configuration not present", detail, range)
        return Binding(self._add(module, name, source, None))

    def bind_stored(self, address: ProviderAddress, holder: str) -> Binding:
        """For an object whose resource block is gone."""
        module: ModuleNodes | None = self._root
        for name in address.module:
            module = module.calls[name].child if module and name in module.calls else None
        if module and (node := self._blocks.get((module, self._identify(address.source), address.alias))):
            return Binding(node)
        if module and not address.alias:
            return self._find(module, ProviderName(address.source.type), address.source, None)
        raise failure(
            "Provider configuration not present",
            f"To work with {holder}, its original provider configuration at {address} is required, but it has been "
            "removed. Put it back until the objects that it made are destroyed.",
        )


def _is_empty(block: ProviderBlock) -> bool:
    content = block.body.content({})
    return not (content.attributes or content.blocks or block.for_each)
