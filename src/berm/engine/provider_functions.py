"""Calls such as `provider::time::rfc3339_parse(...)`."""

from collections.abc import Mapping

from berm.addresses import ProviderSource
from berm.diagnostics import failure
from berm.engine.runtime import ProviderPool
from berm.hcl import Function
from berm.provider.protocol import FunctionSource


class ProviderFunctions:
    """Of the providers that a module requires, by their local names."""

    def __init__(self, providers: ProviderPool, required: Mapping[str, ProviderSource]) -> None:
        self._providers = providers
        self._required = required
        self._asked: dict[str, FunctionSource] = {}

    def get(self, name: str) -> Function | None:
        match name.split("::"):
            case ["provider", local, function] | ["provider", local, _, function] if local != "terraform":
                if local not in self._required:
                    detail = f'To call {name}, name the provider "{local}" in this module\'s required_providers.'
                    raise failure("Unknown function provider", detail)
                provider = self._providers.unconfigured(self._required[local])
                if isinstance(provider, FunctionSource):
                    self._asked[local] = provider
                    return provider.function(function)
        return None

    def names(self) -> list[str]:
        """Only of the providers that calls have named, so that a suggestion starts no plugin."""
        return [f"provider::{local}::{name}" for local, each in self._asked.items() for name in each.function_names()]
