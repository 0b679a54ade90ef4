"""What a configuration is made of, for the commands that describe it."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from berm.addresses import BUILTIN_PROVIDER, Mode, ProviderSource
from berm.api.session import Session
from berm.config import Config, Module, provider_source
from berm.config.suite_model import SuiteFile
from berm.functions import Functions
from berm.hcl import Function
from berm.install.provider_versions import Constraints
from berm.provider.protocol import FunctionSource, Provider
from berm.schema import BlockSchema, Schema
from berm.state.model import State

_MODES: tuple[Mode, ...] = ("managed", "data", "ephemeral")


class Requirements(Struct):
    """Of a module, a test file or one of its runs."""

    name: str
    providers: dict[ProviderSource, str]  # with the versions that are allowed
    children: list["Requirements"]


class ProviderSchemas(Struct):
    config: BlockSchema
    types: dict[Mode, dict[str, Schema]]
    functions: dict[str, Function | None]


def required_providers(module: Module) -> dict[ProviderSource, str]:
    versions: dict[ProviderSource, list[str]] = {}
    asked = [(name, requirement.version) for name, requirement in module.requirements.items()]
    asked += [(name.name, block.version) for name, block in module.providers.items()]
    asked += [(resource.provider.provider.name, "") for resource in module.resources.values()]
    for name, version in asked:
        versions.setdefault(provider_source(module, name), []).append(version)
    return {source: str(Constraints(versions[source])) for source in sorted(versions)}


def requirements(config: Config, suite: Iterable[SuiteFile] = (), name: str = ".") -> Requirements:
    tests = [
        Requirements(
            "test." + file.name.removesuffix(".tftest.hcl").replace("/", "."),
            {},
            [requirements(loaded.root, name=f"run.{file.runs[at].name}") for at, loaded in file.modules.items()],
        )
        for file in suite
    ]
    calls = [requirements(child, name=f"module.{call}") for call, child in sorted(config.children.items())]
    return Requirements(name, required_providers(config.module), tests + calls)


def stored_providers(state: State) -> list[ProviderSource]:
    return sorted({stored.provider.source for stored in state.objects.values()})


def provider_schemas(session: Session) -> dict[ProviderSource, ProviderSchemas]:
    """Of every provider that the configuration or the state names."""
    workspace = session.workspace
    root = workspace.load().root
    sources = {source for config in root.walk() for source in required_providers(config.module)}
    sources.update(stored_providers(workspace.stores.store(root.module).read()))

    async def describe(source: ProviderSource) -> ProviderSchemas:
        pool = session.runtime.providers
        provider = pool.unconfigured(source)
        types = {
            mode: {type: await pool.schema(source, mode, type) for type in sorted(await provider.type_names(mode))}
            for mode in _MODES
        }
        return ProviderSchemas(await provider.config_schema(), types, _functions(source, provider))

    return {source: session.run(describe(source)) for source in sorted(sources)}


def _functions(source: ProviderSource, provider: Provider) -> dict[str, Function | None]:
    if source == BUILTIN_PROVIDER:
        builtins, prefix = Functions(Path(), {}, plan_time=None, applying=False), f"provider::{source.type}::"
        return {name.removeprefix(prefix): builtins.get(name) for name in builtins.names() if name.startswith(prefix)}
    if isinstance(provider, FunctionSource):
        return {name: provider.function(name) for name in sorted(provider.function_names())}
    return {}
