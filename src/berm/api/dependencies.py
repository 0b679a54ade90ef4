"""The modules and providers that a workspace depends on: what `init`, `get` and the `providers` commands fetch."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from berm.addresses import BUILTIN_PROVIDER, Mode, ProviderSource, implied_provider
from berm.api.catalog import identify, needs_plugin
from berm.api.workspace import Workspace
from berm.config import LoadedConfig, Module, parse_provider_source, provider_source
from berm.config.files import Files, parse
from berm.config.model import ProviderBlock
from berm.config.module_sources import FinderFactory
from berm.config.provider_sources import DEFAULT_NAMESPACE, LEGACY_NAMESPACE, implied_source
from berm.config.reader import Reader
from berm.config.suite_loader import installed_path
from berm.config.suite_reader import read_suite_file
from berm.diagnostics import BermError, Diagnostic, Range, failure, raise_errors, warning
from berm.install.cli_config import Method
from berm.install.context import Context
from berm.install.installed import locked_name, public_names
from berm.install.lock_file import LOCK_FILE, Locks, format_locks, read_locks
from berm.install.modules import ModuleInstaller, copy_module
from berm.install.origins import Origins, Requirement, configured_methods
from berm.install.packages import short_name
from berm.install.placing import write_shared
from berm.install.platforms import PlatformFetcher
from berm.install.provider_versions import Constraints
from berm.install.providers import ProviderInstaller
from berm.state.files import reporting
from berm.state.model import State


class Dependencies:
    def __init__(self, workspace: Workspace, say: Callable[[str], None] = lambda line: None) -> None:
        """`say` is given lines of progress."""
        self._workspace = workspace
        self._say = say
        self._context = Context(workspace.directory, workspace.data_dir, workspace.environment, say)
        self._test_providers: list[ProviderBlock] = []  # found by `get_modules`

    @property
    def warnings(self) -> list[Diagnostic]:
        return self._context.warnings

    def copy_module(self, source: str) -> None:
        copy_module(self._context, source)

    def get_modules(
        self, *, upgrade: bool = False, download: bool = True, test_directory: str = "tests"
    ) -> list[LoadedConfig]:
        """Returns the configuration, then those that the tests' runs name."""
        installer = ModuleInstaller(self._context, upgrade=upgrade and download, download=download)
        configs = installer.install(partial(self._load, test_directory))
        self.warnings.extend(configs[0].warnings)
        return configs

    def _load(self, test_directory: str, finder: FinderFactory) -> list[LoadedConfig]:
        workspace = self._workspace

        load = partial(workspace.load, finder=finder)
        configs, files, reader = [load()], Files(workspace.directory, None), Reader()
        for name in files.test_files(test_directory):
            file = read_suite_file(reader, name, parse(files.read(name)))
            self._test_providers += [block for block in file.providers.values() if not block.mocked]
            for run in file.runs:
                if run.call:
                    path = installed_path(file, run)
                    with reader.collecting(run.call.range):
                        folder = finder(files, workspace.data_dir, ()).folder(run.call, ".", path)
                        configs.append(load(folder, installed_as=path))
        raise_errors(reader.diagnostics)
        return configs

    def install_providers(
        self,
        configs: Sequence[LoadedConfig],
        state: State,
        *,
        upgrade: bool = False,
        plugin_dirs: Sequence[str] = (),
        readonly: bool = False,
    ) -> None:
        context, before = self._context, read_locks(self._workspace.directory)
        plugins, native = self._requirements(configs, state)
        wanted = [each for each in plugins if not self._is_overridden(each.source)]
        if readonly and (unlocked := [each for each in wanted if not locked_name(each.source, before)]):
            raise _readonly(f"It lacks {', '.join(short_name(each.source) for each in unlocked)}.")
        methods = [Method("filesystem_mirror", folder) for folder in plugin_dirs]
        origins = Origins(context, methods or configured_methods(context, self._workspace.cwd))
        needed = {identify(each.source) for each in (*plugins, *native)}
        after = {source: lock for source, lock in before.items() if identify(source) in needed}
        after |= ProviderInstaller(context, origins, before, upgrade).install(wanted)
        if not readonly:
            self._save(before, after)
        elif changed := after.keys() ^ before.keys():
            raise _readonly(f"Its entries for {', '.join(map(str, sorted(changed)))} would have to change.")
        elif any(lock.hashes != before[source].hashes for source, lock in after.items()):
            detail = 'It has new checksums to record. Run "berm init" without -lockfile=readonly.'
            self.warnings.append(warning("Provider lock file not updated", detail))

    def lock_providers(
        self, names: Sequence[str] = (), platforms: Sequence[str] = (), *, fs_mirror: str = "", net_mirror: str = ""
    ) -> None:
        """Asks the registries themselves unless given a mirror. A built-in provider is locked only if it is named."""
        if fs_mirror and net_mirror:
            raise failure("Invalid installation method options", "Give -fs-mirror or -net-mirror, not both.")
        kind = "filesystem_mirror" if fs_mirror else "network_mirror" if net_mirror else "direct"
        before, fetcher = self._fetcher(Method(kind, fs_mirror or net_mirror), names, platforms)
        self._save(before, fetcher.lock())

    def mirror_providers(self, folder: str | Path, platforms: Sequence[str] = ()) -> None:
        self._fetcher(Method("direct"), (), platforms)[1].mirror(self._workspace.directory / folder)

    def _fetcher(self, method: Method, names: Sequence[str], platforms: Sequence[str]) -> tuple[Locks, PlatformFetcher]:
        wanted, native = self._requirements(self.get_modules(download=False), State())
        if names:
            known = {identify(each.source): each for each in (*wanted, *native) if each.source != BUILTIN_PROVIDER}
            sources = dict.fromkeys(identify(parse_provider_source(name)) for name in names)
            if strangers := [short_name(source) for source in sources if source not in known]:
                raise failure("Invalid provider argument", f"The configuration does not use {', '.join(strangers)}.")
            wanted = [known[source] for source in sources]
        locks = read_locks(self._workspace.directory)
        return locks, PlatformFetcher(self._context, Origins(self._context, [method]), locks, wanted, platforms)

    def _requirements(
        self, configs: Iterable[LoadedConfig], state: State
    ) -> tuple[list[Requirement], list[Requirement]]:
        """Those that need a plugin, and those that are built in. Each goes by the first name that it is given."""
        first: dict[ProviderSource, tuple[ProviderSource, Range | None]] = {}
        versions: defaultdict[ProviderSource, set[str]] = defaultdict(set)
        types: defaultdict[ProviderSource, set[tuple[Mode, str]]] = defaultdict(set)
        modules = {child.module.directory: child.module for config in configs for child in config.root.walk()}
        names = set()
        for module in modules.values():
            for name, version, range, used in _mentions(module):
                names.add(name)
                source = provider_source(module, name)
                first.setdefault(identify(source), (source, range))
                versions[identify(source)].add(version)
                types[identify(source)].update(used)
        for block in self._test_providers:
            if block.name.name not in names:
                source = implied_source(block.name.name)
                first.setdefault(identify(source), (source, block.range))
        for slot, stored in state.objects.items():
            source = identify(stored.provider.source)
            if source.namespace == LEGACY_NAMESPACE:
                source = ProviderSource(source.host, DEFAULT_NAMESPACE, source.type)
            first.setdefault(source, (source, None))
            types[source].add((slot.address.resource.mode, slot.address.resource.type))
        plugins, native = [], []
        for identity, (source, place) in sorted(first.items()):
            requirement = Requirement(source, Constraints(versions[identity]), place)
            if needs_plugin(source, types[identity], self._workspace.environment):
                plugins.append(requirement)
            else:
                native.append(requirement)
                self._say(f"{short_name(source)} is built in to berm")
        return plugins, native

    def _is_overridden(self, source: ProviderSource) -> bool:
        overrides = self._context.config.overrides
        if folders := [overrides[name] for name in public_names(source) if name in overrides]:
            detail = (
                f"{short_name(source)} is run from {folders[0]}, whatever the lock file says, and is not installed."
            )
            self.warnings.append(warning("Provider development overrides are in effect", detail))
        return bool(folders)

    def _save(self, before: Locks, after: Locks) -> None:
        if after != before:
            with reporting("Failed to update dependency lock file"):
                write_shared(self._workspace.directory / LOCK_FILE, format_locks(after).encode())
            self._say(f"Wrote {LOCK_FILE}. Keep it in version control.")


def _mentions(module: Module) -> Iterator[tuple[str, str, Range, list[tuple[Mode, str]]]]:
    """Each place that names a provider: its local name, the versions allowed there, and the type used there."""
    for name, requirement in module.requirements.items():
        yield name, requirement.version, requirement.range, []
    for block in module.providers.values():
        yield block.name.name, block.version, block.range, []
    for resource in module.resources.values():
        yield resource.provider.provider.name, "", resource.range, [(resource.name.mode, resource.name.type)]
    for each in module.imports:
        target = each.to.resource
        if not each.to.module and target not in module.resources:  # its configuration is yet to be generated
            name = each.provider.provider.name if each.provider else implied_provider(target.type)
            yield name, "", each.range, [(target.mode, target.type)]


def _readonly(cause: str) -> BermError:
    detail = f'{LOCK_FILE} is read-only. {cause} Run "berm init" without -lockfile=readonly.'
    return failure("Provider dependency changes detected", detail)
