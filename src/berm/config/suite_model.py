"""Test files as typed objects."""

from typing import Literal

from msgspec import Struct, field

from berm.addresses import InstanceAddress, Mode, ResourceName, Target
from berm.config.model import Condition, LoadedConfig, ModuleCall, ProviderBlock, ProviderChoice, ProviderName
from berm.diagnostics import Diagnostic, Range
from berm.hcl import Attribute
from berm.values import Object


class Override(Struct):
    """An `override_resource`, `override_data` or `override_module` block."""

    type: str
    target: Target  # without keys
    range: Range  # of the target
    values: Object


class MockBlock(ProviderBlock, kw_only=True):
    """A `mock_provider` block, which takes the place of a provider block."""

    mocked: bool = True
    defaults: dict[tuple[Mode, str], Object] = field(default_factory=dict)  # by type
    overrides: dict[Target, Override] = field(default_factory=dict)

    def values_for(self, target: Target, resource: ResourceName) -> Object:
        override = self.overrides.get(target)
        return override.values if override else self.defaults.get((resource.mode, resource.type), Object())


class RunOptions(Struct):
    mode: Literal["normal", "refresh-only"] = "normal"
    refresh: bool = True
    targets: tuple[Target, ...] = ()
    replace: tuple[InstanceAddress, ...] = ()


class Run(Struct, kw_only=True):
    name: str
    range: Range
    applies: bool
    options: RunOptions
    variables: dict[str, Attribute]
    call: ModuleCall | None  # the `module` block
    providers: dict[ProviderName, ProviderChoice]  # by the module's name for each
    assertions: tuple[Condition, ...]
    expected_failures: dict[str, Range]  # by address
    overrides: dict[Target, Override]
    # Mistakes that fail this run, and let other files be tested.
    problems: list[Diagnostic]


class SuiteFile(Struct, kw_only=True):
    name: str  # relative to the working directory
    variables: dict[str, Attribute]
    providers: dict[ProviderName, ProviderBlock]  # mocks too
    overrides: dict[Target, Override]
    runs: list[Run]
    problems: list[Diagnostic]  # these fail the first run
    # What each `module` block names, by the position of its run.
    modules: dict[int, LoadedConfig] = {}
