"""Finds the installed plugins for a run, and decides what each may do."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from msgspec import structs

from berm.addresses import DEFAULT_REGISTRY, ProviderSource
from berm.api.catalog import OPENSTACK, OPENSTACK_NAMESPACES, identify
from berm.diagnostics import BermError, failure
from berm.install.installed import InstalledProvider, find_provider
from berm.provider import Provider
from berm.providers.plugin.confinement import HARMLESS, ConfinedOpenStack, Restricted, confined_environment, refusal
from berm.providers.plugin.program import Program
from berm.providers.plugin.provider import PluginProvider
from berm.providers.plugin.schema_cache import SchemaCache

if TYPE_CHECKING:
    from berm.api.workspace import Workspace


class Plugins:
    def __init__(self, workspace: "Workspace", cleanup: ExitStack, sandbox: Mapping[str, str] | None) -> None:
        self._workspace = workspace
        self._cleanup = cleanup
        self._sandbox = sandbox
        self._programs: dict[ProviderSource, Program] = {}
        self._versions: dict[ProviderSource, str] = {}

    def provider(self, source: ProviderSource) -> Provider:
        workspace, identity = self._workspace, identify(source)
        if self._sandbox is not None and identity == OPENSTACK:
            return ConfinedOpenStack(self._program(source, confined_environment(self._sandbox)), workspace.parallelism)
        names = {source.type, f"{source.namespace}/{source.type}", str(source)}
        if self._sandbox is None or names.intersection(workspace.sandbox_allow):
            environment = workspace.environment if self._sandbox is None else {**workspace.environment, **self._sandbox}
            return PluginProvider(self._program(source, environment), workspace.parallelism)
        if not _is_utility(identity):
            raise refusal(f"The provider {source}", source)
        restricted = Restricted(self._program(source, workspace.environment), workspace.parallelism)
        restricted.source = source
        return restricted

    def check_version(self, source: ProviderSource, constraint: str) -> None:
        if constraint and (version := self._versions.get(identify(source))):
            from berm.install.provider_versions import Constraints

            if not Constraints([constraint]).allows(version):
                detail = f'The lock file selects {source} {version}, which "{constraint}" does not allow.'
                raise failure("Inconsistent dependency lock file", f'{detail} Run "berm init -upgrade".')

    def _program(self, source: ProviderSource, environment: Mapping[str, str]) -> Program:
        workspace, identity = self._workspace, identify(source)
        if identity not in self._programs:
            installed = self._find(source)
            cache = SchemaCache(installed.checksum, workspace.environment, environment)
            place = installed.executable, workspace.directory, environment
            program = Program(str(source), *place, cache, utility=_is_utility(identity))
            self._cleanup.callback(program.close)
            self._programs[identity], self._versions[identity] = program, installed.version
        return self._programs[identity]

    def _find(self, source: ProviderSource) -> InstalledProvider:
        workspace = self._workspace
        place = workspace.directory, workspace.data_dir, workspace.environment
        try:
            return find_provider(source, *place)
        except BermError:
            # State may name it by another of its namespaces than the lock file does.
            for namespace in OPENSTACK_NAMESPACES if identify(source) == OPENSTACK else ():
                with suppress(BermError):
                    return find_provider(structs.replace(source, namespace=namespace), *place)
            raise


def _is_utility(source: ProviderSource) -> bool:
    return (source.host, source.namespace) == (DEFAULT_REGISTRY, "hashicorp") and source.type in HARMLESS
