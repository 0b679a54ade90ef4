"""Calls such as `provider::time::rfc3339_parse(...)`."""

from berm.config.model import Module
from berm.diagnostics import failure
from berm.engine.runtime import ProviderPool
from berm.hcl import Function
from berm.provider.protocol import FunctionSource


class ProviderFunctions:
    def __init__(self, providers: ProviderPool) -> None:
        self._providers = providers
        self._sources: dict[str, FunctionSource] = {}  # by the prefix that calls have used, for suggestions

    def get(self, module: Module, name: str) -> Function | None:
        match name.split("::"):
            case ["provider", local_name, function] | ["provider", local_name, _, function] if (
                local_name != "terraform"
            ):
                if local_name not in module.requirements:
                    detail = f'To call {name}, name the provider "{local_name}" in this module\'s required_providers.'
                    raise failure("Unknown function provider", detail)
                provider = self._providers.unconfigured(module.requirements[local_name].source)
                if isinstance(provider, FunctionSource):
                    self._sources[local_name] = provider
                    return provider.function(function)
        return None

    def names(self) -> list[str]:
        return [f"provider::{local}::{name}" for local, each in self._sources.items() for name in each.function_names()]
