"""The rules for declaring provider configurations and for passing them between modules."""

from berm.addresses import ProviderSource
from berm.config.model import Module, ModuleCall, ProviderBlock, ProviderChoice, ProviderName, Repetition
from berm.config.provider_sources import implied_source, provider_source
from berm.config.reader import Reader
from berm.diagnostics import BermError, Range


def is_configured(provider: ProviderBlock) -> bool:
    """An empty block configures nothing. It is the old way for a module to ask for a configuration."""
    try:
        content = provider.body.content({})
    except BermError:
        return True
    return bool(content.attributes or content.blocks or provider.version)


def check_module(reader: Reader, module: Module) -> None:
    """The rules that hold whoever calls the module."""
    _check_requirements(reader, module)
    for resource in module.resources.values():
        if resource.provider.provider.alias:
            repetition = resource.repetition if resource.name.mode == "managed" else None
            _check_key(reader, module, resource.provider, "resource", repetition)
    for call in module.calls.values():
        for choice in call.providers.values():
            _check_key(reader, module, choice, "module", call.repetition)
            name = choice.provider
            if not name.alias and name.name not in module.requirements and not _configures(module, name):
                _warn_of_undeclared(reader, name, "This module", choice.range)
    for each in module.imports:
        target = None if each.to.module else module.resources.get(each.to.resource)
        if not (target and each.provider):
            continue
        implied = target.provider.range is target.range
        if implied or each.provider.provider != target.provider.provider:
            detail = f"Name the same provider in the block of {target.name}, or remove this argument."
            reader.error("Invalid import provider argument", detail, each.provider.range)


def _check_requirements(reader: Reader, module: Module) -> None:
    local_names: dict[ProviderSource, str] = {}
    for name, requirement in module.requirements.items():
        if local_names.setdefault(requirement.source, name) != name:
            detail = f'{requirement.source} is already required under the name "{local_names[requirement.source]}".'
            reader.warn("Duplicate required provider", detail, requirement.range)
    uses = {resource.provider.provider.name: resource.range for resource in module.resources.values()}
    uses |= {name.name: provider.range for name, provider in module.providers.items()}
    for name, range in uses.items():
        if name not in module.requirements and (other := local_names.get(implied_source(name))):
            detail = f'This block implies {implied_source(name)}, which required_providers names "{other}".'
            reader.warn("Duplicate required provider", detail, range)


def _check_key(
    reader: Reader, module: Module, choice: ProviderChoice, user: str, repetition: Repetition | None
) -> None:
    provider = module.providers.get(choice.provider)
    for_each = provider.for_each if provider else None
    summary = f"Invalid {user} provider configuration"
    if for_each and not choice.key:
        reader.error(summary, f"{choice.provider} has for_each, so a key must pick one instance.", choice.range)
    elif choice.key and not for_each:
        detail = f"A key needs a provider block for {choice.provider} in this module that has for_each."
        reader.error(summary, detail, choice.range)
    elif for_each and repetition and repetition.kind == "for_each" and any(for_each.traversals()):
        ours, theirs = ("".join(each.range.text.split()) for each in (for_each, repetition.expression))
        if ours == theirs:
            detail = (
                "Removing an element would remove the provider instance that must destroy its objects. "
                f"Let the provider's collection keep a key for one apply longer than the {user}'s."
            )
            reader.warn(f"Provider configuration for_each matches {user}", detail, repetition.expression.range)


def check_call(reader: Reader, parent: Module, call: ModuleCall, child: Module) -> None:
    for name, choice in call.providers.items():
        _check_passed(reader, parent, choice, child, name, f"module.{call.name}")
    for local_name, requirement in child.requirements.items():
        for name in (ProviderName(local_name, alias) for alias in requirement.aliases):
            if name not in call.providers and not _configures(child, name):
                detail = f'The module needs a configuration named {name}. Add it to "providers" in this block.'
                reader.error("Missing required provider configuration", detail, call.range)
    for name in (choice.provider for onward in child.calls.values() for choice in onward.providers.values()):
        expected = not name.alias and name.name in child.requirements
        if expected and name not in call.providers and not _configures(child, name):
            detail = f'The module passes {name} on to another. Add it to "providers" in this block.'
            reader.warn("Missing required provider configuration", detail, call.range)
    empty = {name.name: each.range for name, each in reversed(child.providers.items()) if not is_configured(each)}
    for local_name, range in empty.items():
        detail = f'Remove it, and name "{local_name}" in required_providers, with any configuration_aliases.'
        reader.warn("Redundant empty provider block", detail, range)


def _check_passed(
    reader: Reader, parent: Module, choice: ProviderChoice, child: Module, name: ProviderName, called: str
) -> None:
    offered, wanted = provider_source(parent, choice.provider.name), provider_source(child, name.name)
    requirement = child.requirements.get(name.name)
    if _configures(child, name):
        detail = f"{called} has its own provider block for {name}, so it cannot be given another."
        reader.error("Cannot override provider configuration", detail, choice.range)
    if name not in child.providers and not (requirement and name.alias in ("", *requirement.aliases)):
        if wanted == implied_source(name.name):
            _warn_of_undeclared(reader, name, called, choice.range)
        else:
            detail = f"{called} does not ask for {name}. Add it to the configuration_aliases in its required_providers."
            reader.error("Reference to undefined provider", detail, choice.range)
    if offered != wanted:
        detail = (
            f"{choice.provider} configures {offered}, but in {called} the name {name} means {wanted}. "
            "Give both the same source in required_providers."
        )
        reader.error("Provider type mismatch", detail, choice.range)


def check_single_instance(reader: Reader, module: Module, address: str, argument: Range) -> None:
    """`argument` is a `count`, `for_each`, `enabled` or `depends_on` in a call that leads to this module."""
    if any(map(is_configured, module.providers.values())):
        detail = (
            f'{address} has provider blocks of its own. Move them to the root module, and pass them in "providers".'
        )
        reader.error("Module is incompatible with count, for_each, enabled and depends_on", detail, argument)


def _configures(module: Module, name: ProviderName) -> bool:
    return name in module.providers and is_configured(module.providers[name])


def _warn_of_undeclared(reader: Reader, name: ProviderName, module: str, range: Range) -> None:
    detail = f"{module} does not have {name} in required_providers, so it is taken to be {implied_source(name.name)}."
    reader.warn("Reference to undefined provider", detail, range)
