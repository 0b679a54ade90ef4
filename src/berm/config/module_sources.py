"""From the `source` of a module call to a folder."""

from collections.abc import Callable
from functools import cached_property
from urllib.parse import unquote

import msgspec

from berm.addresses import DEFAULT_REGISTRY, ModulePath
from berm.config.files import Files, join
from berm.config.model import ModuleCall
from berm.config.module_addresses import RegistryModule, RemoteModule, is_local, parse_address
from berm.config.versions import parse_version, parse_version_constraint
from berm.diagnostics import BermError, error, failure


class InstalledModule(msgspec.Struct, rename="pascal", kw_only=True, omit_defaults=True):
    key: str
    source: str
    version: str = ""
    dir: str


class Manifest(msgspec.Struct, rename="pascal"):
    modules: list[InstalledModule] | None = None


class NotInstalled(BermError):
    def __init__(self, summary: str, cause: str, call: ModuleCall) -> None:
        super().__init__(error(summary, f'{cause} Run "berm init".', call.range))


def manifest_name(data_dir: str) -> str:
    return join(data_dir, "modules/modules.json")


class ModuleFinder:
    def __init__(self, files: Files, data_dir: str, prefix: ModulePath = ()) -> None:
        self._files = files
        self._prefix = prefix
        self._manifest = manifest_name(data_dir)
        self._local: dict[tuple[str, str], str] = {}

    def key(self, path: ModulePath) -> str:
        return ".".join(self._prefix + path)

    def folder(self, call: ModuleCall, caller: str, path: ModulePath) -> str:
        """`caller` is the folder of the module that holds the call, and `path` the called module's."""
        source, range = call.source, call.source_expression.range
        try:
            address = None if is_local(source) else parse_address(source)
        except BermError as problem:
            raise BermError(problem.diagnostics[0].at(range)) from None
        if call.version and not isinstance(address, RegistryModule):
            detail = 'Only a module from a registry, such as "namespace/name/system", can have a version.'
            raise failure("Invalid registry module source address", detail, range)
        if address is None:
            if (caller, source) not in self._local:
                self._local[caller, source] = self._files.follow_links(join(caller, source.replace("\\", "/")))
            return self._local[caller, source]
        installed = self.installed.get(self.key(path))
        if installed is None or not self._files.has_folder(installed.dir):
            raise NotInstalled("Module not installed", "This module has not been downloaded.", call)
        if not _came_from(installed, address):
            raise NotInstalled("Module source has changed", "The downloaded copy is from another source.", call)
        if call.version and not _allows(call.version, installed.version):
            detail = f'The downloaded version, {installed.version or "unknown"}, does not meet "{call.version}".'
            raise NotInstalled("Module version requirements have changed", detail, call)
        return join(".", installed.dir)

    @cached_property
    def installed(self) -> dict[str, InstalledModule]:
        text = self._files.read(self._manifest).text if self._files.exists(self._manifest) else ""
        try:
            return {record.key: record for record in msgspec.json.decode(text or "{}", type=Manifest).modules or ()}
        except (msgspec.DecodeError, RecursionError) as problem:
            detail = f'{self._manifest} is damaged: {problem}. Run "berm init".'
            raise failure("Failed to read module manifest", detail) from None


FinderFactory = Callable[[Files, str, ModulePath], ModuleFinder]


def _allows(constraint: str, version: str) -> bool:
    try:
        return parse_version_constraint(constraint).allows(parse_version(version))
    except ValueError:
        return False


def _came_from(installed: InstalledModule, address: RegistryModule | RemoteModule) -> bool:
    try:
        return not is_local(installed.source) and _essence(parse_address(installed.source)) == _essence(address)
    except BermError:
        return False


def _essence(address: RegistryModule | RemoteModule) -> tuple[object, ...]:
    """Leaves out what differs with the tool that wrote the manifest."""
    if isinstance(address, RegistryModule):
        host = DEFAULT_REGISTRY if address.host == "registry.terraform.io" else address.host
        return host, address.path.lower(), address.inside
    place, _, query = address.package.partition("?")
    return unquote(place), sorted(unquote(query).split("&")), address.inside
