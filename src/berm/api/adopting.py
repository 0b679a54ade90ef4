"""Writes configuration for what a cloud already runs, as the `adopt` command does."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePath

from msgspec import Struct, structs

from berm.addresses import InstanceAddress, ProviderAddress, ResourceName
from berm.adoption.files import name_files
from berm.adoption.text import Draft, requirement
from berm.api.catalog import OPENSTACK, identify
from berm.api.session import Session
from berm.api.stored_values import StoredValues
from berm.config import LoadedConfig, Module, ProviderName, provider_source
from berm.diagnostics import Diagnostic, did_you_mean, failure, raise_errors, warning
from berm.engine.imports import import_targets
from berm.engine.nodes import Node, with_needs
from berm.engine.walk import Walk, bare
from berm.provider import Provider
from berm.provider.discovery import Discoverer, Key, Selection
from berm.provider.fields import Data
from berm.state.model import State

_SOURCE = f"{OPENSTACK.namespace}/{OPENSTACK.type}"
_REQUIREMENTS = re.compile(r'^\s*required_providers\s*\{|"required_providers"\s*:', re.MULTILINE)


class Adoption(Struct):
    files: dict[str, str]  # texts, by names that are free in the folder; the import blocks come first
    types: list[str]  # of each object that they import
    managed: int  # how many objects were passed over because they are managed already
    warnings: list[Diagnostic]


def draft_adoption(session: Session, selection: Selection, provider: str = "") -> Adoption:
    """Writes nothing. Types may be patterns here, and `provider` names a provider block, such as "openstack.east"."""
    config = session.workspace.load()
    module = config.root.module
    blueprint = session.link(config, generating=True)
    variables, warnings = session.variables(module)
    state = session.workspace.stores.store(module).read()
    walk = Walk(blueprint, session.runtime, "observe", variables)
    adoption = session.run(_draft(walk, config, state, selection, _provider_name(module, provider)))
    adoption.files = name_files(session.workspace.directory, adoption.files)
    adoption.warnings[:0] = warnings
    return adoption


def _provider_name(module: Module, text: str) -> ProviderName:
    local = [name for name, each in module.requirements.items() if identify(each.source) == OPENSTACK]
    usual = OPENSTACK.type if OPENSTACK.type in local or not local else local[0]
    name, _, alias = (text or usual).partition(".")
    chosen = ProviderName(name, alias)
    if alias and chosen not in module.providers:
        hint = did_you_mean(text, map(str, module.providers))
        raise failure("Provider configuration not present", f"There is no provider block for {text}.{hint}")
    if chosen in module.providers and module.providers[chosen].for_each:
        raise failure("Cannot adopt with this provider", f"{chosen} has for_each. Use a block without it.")
    return chosen


async def _draft(walk: Walk, config: LoadedConfig, state: State, selection: Selection, name: ProviderName) -> Adoption:
    module, root, pool = config.root.module, walk.blueprint.root, walk.runtime.providers
    source = provider_source(module, name.name)
    finder = pool.unconfigured(source) if identify(source) == OPENSTACK else None
    if not isinstance(finder, Discoverer):
        detail = f'Only berm\'s own OpenStack provider can look for objects, and "{name}" is not that one.'
        raise failure("Cannot adopt with this provider", detail)
    order = {type: place for place, type in enumerate(finder.discoverable())}
    selection = structs.replace(selection, types={each for text in selection.types for each in _types(text, order)})
    wanted: list[Node] = [*root.imports, *root.variables.values(), *filter(None, [root.providers.get(name)])]
    async with walk.held:
        await StoredValues(walk, state).evaluate(with_needs(wanted), online=True)
        raise_errors(walk.diagnostics)
        managed = list(_managed(walk, state))
        provider = await _configured(walk, module, name)
        assert isinstance(provider, Discoverer)
        found = await provider.discover(selection, {key: attributes for key, _, attributes in managed})
    addresses = {
        key: str(address)
        for key, address, _ in managed
        if address and not address.module and address.resource in module.resources
    }
    taken = [*module.resources, *_retired_names(module), *(address.resource for _, address, _ in managed if address)]
    resources = sorted(found.resources, key=lambda block: (order[block.type], block.label, block.import_id))
    draft = Draft(resources, addresses, taken, str(name))
    kinds = {(block.mode, block.type) for block in draft.blocks}
    files = draft.files({(mode, type): (await pool.schema(source, mode, type)).block for mode, type in kinds})
    warnings = found.warnings
    if files and name.name not in module.requirements:
        texts = (each.text for path, each in config.sources.items() if not PurePath(path).parent.name)
        if any(map(_REQUIREMENTS.search, texts)):  # a module may have only one such block
            detail = f'OpenTofu and Terraform need {name.name} = {{ source = "{_SOURCE}" }} there. berm does not.'
            warnings.append(warning("The required_providers block lacks OpenStack", detail))
        else:
            files["versions"] = requirement(name.name, _SOURCE)
    files = dict(sorted(files.items(), key=lambda pair: pair[0] != "imports"))
    return Adoption(files, [block.type for block in resources], found.managed, warnings)


def _types(pattern: str, known: Collection[str]) -> list[str]:
    patterns = (pattern, f"{OPENSTACK.type}_{pattern}")
    if found := [type for type in known if any(fnmatchcase(type, each) for each in patterns)]:
        return found
    hint = did_you_mean(patterns[not pattern.startswith(OPENSTACK.type)], known)
    listed = "".join(f"\n  {type}" for type in sorted(known))
    raise failure("Invalid type", f'adopt looks for no type like "{pattern}".{hint or f" It looks for:{listed}"}')


async def _configured(walk: Walk, module: Module, name: ProviderName) -> Provider:
    """The pool has it already if the configuration has a block for it."""
    pool, source = walk.runtime.providers, provider_source(module, name.name)
    if name in module.providers:
        ((_, config),) = walk.provider_configs(walk.blueprint.root.providers[name], walk.root)
    else:
        config = (await pool.unconfigured(source).config_schema()).empty
    return (await pool.configure(ProviderAddress(source, name.alias), bare(config)))[0]


def _managed(walk: Walk, state: State) -> Iterator[tuple[Key, InstanceAddress | None, Data]]:
    """What import blocks name, and then what the state has. A deposed object has no address."""
    for node in walk.blueprint.root.imports:
        for address, id in import_targets(walk, node):
            yield (address.resource.type, id), address, {}
    for slot, stored in state.objects.items():
        if slot.address.resource.mode == "managed":
            key = slot.address.resource.type, str(stored.attributes.get("id"))
            yield key, None if slot.deposed else slot.address, stored.attributes


def _retired_names(module: Module) -> Iterator[ResourceName]:
    """A block may not have a name that a `moved` or `removed` block speaks of."""
    ends = [end for block in module.moved for end in (block.source, block.destination)]
    return (end.resource for end in (*ends, *(block.target for block in module.removed)) if end.resource)
