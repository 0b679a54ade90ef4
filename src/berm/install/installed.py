"""Finds the plugins that `init` installed, whichever tool ran it. Every plan comes here, so this imports little."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from berm.addresses import DEFAULT_REGISTRY, ProviderSource
from berm.diagnostics import BermError, failure
from berm.install.checksums import file_digest, remembered_package_hash
from berm.install.cli_config import load_cli_config
from berm.install.lock_file import LOCK_FILE, Lock, Locks, read_locks
from berm.state.files import reporting

_TWINS = {DEFAULT_REGISTRY: "registry.terraform.io", "registry.terraform.io": DEFAULT_REGISTRY}
_PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv6l": "arm", "armv7l": "arm"}

PLATFORM = f"{os.uname().sysname.lower()}_{_PROCESSORS.get(os.uname().machine, os.uname().machine)}"


class InstalledProvider(Struct, frozen=True):
    executable: Path
    version: str  # empty for one of `dev_overrides`
    checksum: str  # changes whenever the plugin does; may hold "/" and ":"


def find_provider(
    source: ProviderSource, directory: Path, data_dir: str | Path, environment: Mapping[str, str]
) -> InstalledProvider:
    """Raises `BermError` unless the provider is installed and is what the lock file says."""
    overrides = load_cli_config(directory, environment).overrides
    with reporting(f"Cannot read the provider {source}"):
        for name in public_names(source):
            if name in overrides:
                executable = executable_in(overrides[name], name)
                return InstalledProvider(executable, "", f"sha256:{file_digest(executable)}")
        locks = read_locks(directory)
        if locked := locked_name(source, locks):
            return verified(locked, locks[locked], directory / data_dir)
    raise _needs_init(f"{LOCK_FILE} selects no version of {source}.")


def verified(source: ProviderSource, lock: Lock, data_dir: Path) -> InstalledProvider:
    package = package_folder(data_dir / "providers", source, lock.version)
    if not package.is_dir():
        raise _needs_init(f"{source} {lock.version} is not in {data_dir / 'providers'}.")
    checksum = remembered_package_hash(package, data_dir)
    if lock.hashes and checksum not in lock.hashes:
        raise _needs_init(f"The installed {source} {lock.version} matches none of the checksums in {LOCK_FILE}.")
    return InstalledProvider(executable_in(package, source), lock.version, checksum)


def public_names(source: ProviderSource) -> list[ProviderSource]:
    """Itself, and its name on the other public registry."""
    twin = _TWINS.get(source.host)
    return [source, ProviderSource(twin, source.namespace, source.type)] if twin else [source]


def locked_name(source: ProviderSource, locks: Locks) -> ProviderSource | None:
    return next((name for name in public_names(source) if name in locks), None)


def package_folder(base: Path, source: ProviderSource, version: str, platform: str = PLATFORM) -> Path:
    return base / str(source) / version / platform


def executable_in(package: Path, source: ProviderSource) -> Path:
    name = f"terraform-provider-{source.type}"
    for path in sorted(package.glob(f"{name}*")):
        if path.name[len(name) :][:1] in ("", "_", ".") and path.is_file():
            return path
    raise failure("Provider has no program", f"The package of {source} in {package} has no file named {name}.")


def _needs_init(cause: str) -> BermError:
    return failure("Required plugins are not installed", f'{cause} Run "berm init".')
