"""Which registries and mirrors are asked for a provider, and which version is taken."""

import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from berm.addresses import ProviderSource
from berm.diagnostics import Range, failure
from berm.install.cli_config import Method
from berm.install.context import Context
from berm.install.installed import public_names
from berm.install.lock_file import Lock
from berm.install.mirrors import FolderMirror, NetworkMirror
from berm.install.packages import Offer, Origin, Release
from berm.install.provider_versions import Constraints, is_release, newest
from berm.install.registry import Registry
from berm.paths import home_folder


class Requirement(Struct):
    source: ProviderSource
    constraints: Constraints
    range: Range | None = None  # None if only the state needs it

    def check(self, lock: Lock) -> None:
        if not self.constraints.allows(lock.version):
            detail = f'The locked version, {lock.version}, does not meet "{self.constraints}".'
            raise failure("Locked version is not allowed", f'{detail} Run "berm init -upgrade" to choose another.')


class Origins:
    def __init__(self, context: Context, methods: Sequence[Method]) -> None:
        self._context = context
        self._methods = methods

    async def newest(self, wanted: Requirement) -> tuple[ProviderSource, str]:
        """The version, and the name that it goes by: a mirror made for Terraform has the other registry's."""
        for name in public_names(wanted.source):
            origins = self._for(name, wanted.source)
            offered = [text for origin in origins for text in await origin.versions(name) if is_release(text)]
            if version := newest(filter(wanted.constraints.allows, offered)):
                return name, version
            if offered:
                asked = f'meets "{wanted.constraints}"' if str(wanted.constraints) else "is a final release"
                raise failure("No suitable provider version", f"No version {asked}. The newest is {newest(offered)}.")
        advice = "Check its source in required_providers, which each module that uses the provider needs."
        raise failure("Provider not found", f"It is not in {self._places(wanted.source)}. {advice}")

    async def find(self, release: Release, written: ProviderSource) -> Offer | None:
        """`written` is the provider's name in the configuration."""
        for origin in self._for(release.source, written):
            if offer := await origin.offer(release):
                return offer
        return None

    async def offer(self, release: Release, written: ProviderSource) -> Offer:
        if offer := await self.find(release, written):
            return offer
        detail = f"There is no package of version {release.version} for {release.platform} in {self._places(written)}."
        raise failure("Provider package not found", detail)

    def _places(self, source: ProviderSource) -> str:
        return " or ".join(map(str, self._for(source, source))) or "any place that provider_installation allows for it"

    def _for(self, name: ProviderSource, written: ProviderSource) -> list[Origin]:
        """No registry is asked but the one that the configuration means."""
        methods = [method for method in self._methods if method.covers(name)]
        return [self._open(method) for method in methods if name == written or method.kind != "direct"]

    def _open(self, method: Method) -> Origin:
        if method.kind == "direct":
            return Registry(self._context)
        if method.kind == "network_mirror":
            return NetworkMirror(self._context, method.location)
        if method.kind == "filesystem_mirror":
            return FolderMirror(self._context.directory / method.location)
        raise failure(
            "Unsupported installation method",
            f'berm cannot use {method.kind}, but uses what "tofu init" has installed.',
        )


def configured_methods(context: Context, cwd: Path) -> list[Method]:
    """Without a `provider_installation` block: the usual folders, then the registry for providers that they lack."""
    if context.config.methods is not None:
        return context.config.methods
    folders = [folder for folder in _implied_folders(context, cwd) if folder.is_dir()]
    found = [
        ProviderSource(*path.parts[-3:])
        for folder in folders
        for path in folder.glob("*/*/*")
        if path.is_dir() and any(path.iterdir())
    ]
    local = tuple((name.host, name.namespace, name.type) for source in found for name in public_names(source))
    return [*(Method("filesystem_mirror", str(folder)) for folder in folders), Method("direct", exclude=local)]


def _implied_folders(context: Context, cwd: Path) -> list[Path]:
    environment = context.environment
    home = home_folder(environment)
    data = Path(environment.get("XDG_DATA_HOME") or home / ".local/share")
    bases = [cwd / "terraform.d", context.directory / "terraform.d", home / ".terraform.d", data / "opentofu"]
    if sys.platform == "darwin":
        bases += [root / "Library/Application Support/io.terraform" for root in (home, Path("/"))]
    else:
        shared = (environment.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
        bases += [Path(root, "terraform") for root in (str(data), *shared)]
    return [base / "plugins" for base in dict.fromkeys(bases)]
