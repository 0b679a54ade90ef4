"""The providers and provisioners that a run may use."""

from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from berm.addresses import BUILTIN_PROVIDER, DEFAULT_REGISTRY, Mode, ProviderSource
from berm.diagnostics import Diagnostic, failure
from berm.provider import Provider
from berm.provider.provisioner import Output, Provisioner
from berm.values import Object

if TYPE_CHECKING:
    from berm.api.plugins import Plugins
    from berm.api.workspace import Workspace

_REGISTRIES = (DEFAULT_REGISTRY, "registry.terraform.io")
OPENSTACK = ProviderSource(DEFAULT_REGISTRY, "terraform-provider-openstack", "openstack")
OPENSTACK_NAMESPACES = (OPENSTACK.namespace, "hashicorp", "terraform-providers", "-")
KUBERMATIC = ProviderSource(DEFAULT_REGISTRY, "kubermatic", "kubermatic")


def identify(source: ProviderSource) -> ProviderSource:
    """The two public registries hold the same providers, and the native ones go by several namespaces."""
    if source.host not in _REGISTRIES:
        return source
    if source.type == "openstack" and source.namespace in OPENSTACK_NAMESPACES:
        return OPENSTACK
    if source.type == "kubermatic" and source.namespace in (KUBERMATIC.namespace, "hashicorp", "-"):
        return KUBERMATIC
    return ProviderSource(DEFAULT_REGISTRY, source.namespace, source.type)


def needs_plugin(
    source: ProviderSource, used_types: Collection[tuple[Mode, str]], environment: Mapping[str, str]
) -> bool:
    """Whether `init` must install this provider."""
    if not _is_native(source, environment):
        return True
    if identify(source) != OPENSTACK:
        return False
    from berm.providers.openstack import OpenStackProvider

    return not all(OpenStackProvider.knows(mode, type) for mode, type in used_types)


def _is_native(source: ProviderSource, environment: Mapping[str, str]) -> bool:
    declined = environment.get("BERM_USE_PLUGINS", "").replace(",", " ").split()
    return source == BUILTIN_PROVIDER or (identify(source) in (OPENSTACK, KUBERMATIC) and source.type not in declined)


class SandboxEnvironment(Mapping[str, str]):
    """The sandbox's login. It starts the sandbox when first read, so a run that needs no cloud does not wait."""

    def __init__(self, workspace: "Workspace", cleanup: ExitStack) -> None:
        self._workspace = workspace
        self._cleanup = cleanup

    @cached_property
    def _variables(self) -> dict[str, str]:
        from berm.sandbox import Sandbox, SandboxError

        try:
            cloud = self._workspace.sandbox_cloud
            return (cloud or self._cleanup.enter_context(Sandbox(self._workspace.sandbox_dir / "cloud"))).environment()
        except SandboxError as problem:
            raise failure("The sandbox cannot start", str(problem)) from None

    def __getitem__(self, name: str) -> str:
        return self._variables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)


class SkippedProvisioner:
    """A provisioner acts on real machines, so the sandbox checks its block and runs nothing."""

    def __init__(self, type: str, real: Provisioner) -> None:
        self.schema = real.schema
        self.connection_schema = real.connection_schema
        self._type = type
        self._real = real

    def validate(self, config: Object, connection: Object | None) -> list[Diagnostic]:
        return self._real.validate(config, connection)

    async def run(self, config: Object, connection: Object | None, output: Output, *, secret: bool) -> None:
        output(f"Skipped in the sandbox. To run it, pass -sandbox-allow={self._type}.")


class Catalog:
    identify = staticmethod(identify)

    def __init__(self, workspace: "Workspace", cleanup: ExitStack) -> None:
        self._workspace = workspace
        self._cleanup = cleanup
        self._sandbox = SandboxEnvironment(workspace, cleanup) if workspace.sandbox else None
        self._plugins: Plugins | None = None

    def provider(self, source: ProviderSource) -> Provider:
        workspace, confined = self._workspace, self._sandbox is not None
        if not _is_native(source, workspace.environment):
            return self._plugin(source)
        if source == BUILTIN_PROVIDER:
            from berm.api.remote_states import read_outputs
            from berm.providers.builtin import BuiltinProvider

            return BuiltinProvider(partial(read_outputs, workspace), sandbox=confined)
        environment = workspace.environment if self._sandbox is None else self._sandbox
        if identify(source) == KUBERMATIC:
            from berm.providers.kubermatic import KubermaticProvider

            return KubermaticProvider(environment, workspace.directory, confined=confined)
        from berm.providers.openstack import OpenStackProvider
        from berm.providers.plugin.supplement import Supplemented

        class OpenStack(Supplemented, OpenStackProvider):
            pass

        provider = OpenStack(environment, workspace.directory, confined=confined)
        provider.find_plugin = lambda: self._plugin(source)
        return provider

    def _plugin(self, source: ProviderSource) -> Provider:
        from berm.api.plugins import Plugins

        self._plugins = self._plugins or Plugins(self._workspace, self._cleanup, self._sandbox)
        return self._plugins.provider(source)

    def check_version(self, source: ProviderSource, constraint: str) -> None:
        if self._plugins:
            self._plugins.check_version(source, constraint)

    def provisioner(self, type: str) -> Provisioner:
        from berm.provisioners import create_provisioner

        workspace = self._workspace
        login: Any = {} if self._sandbox is None else self._sandbox
        real = create_provisioner(type, workspace.directory, ChainMap(workspace.environment, login))
        return real if self._sandbox is None or type in workspace.sandbox_allow else SkippedProvisioner(type, real)
