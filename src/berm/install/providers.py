"""Installs providers in the data folder, by way of the plugin cache if there is one."""

import asyncio
import fcntl
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from berm.addresses import ProviderSource
from berm.diagnostics import BermError, warning
from berm.install.checksums import package_hash, remembered_package_hash
from berm.install.context import Context, about
from berm.install.installed import PLATFORM, locked_name, package_folder, verified
from berm.install.lock_file import LOCK_FILE, Lock, Locks
from berm.install.origins import Origins, Requirement
from berm.install.packages import Offer, Package, Release, fetch, short_name
from berm.install.placing import Scratch, scratch_in


class ProviderInstaller:
    def __init__(self, context: Context, origins: Origins, locks: Locks, upgrade: bool) -> None:
        self._context = context
        self._origins = origins
        self._before = locks
        self._upgrade = upgrade
        self._data_dir = context.directory / context.data_dir
        self._chosen: Locks = {}
        self._one_platform: list[str] = []

    def install(self, requirements: Iterable[Requirement]) -> Locks:
        """Returns their entries for the lock file."""
        self._context.run_all(map(self._install, requirements))
        if self._one_platform:
            detail = (
                f"The lock file has checksums of {', '.join(sorted(self._one_platform))} for {PLATFORM} only, so init "
                'will fail on other platforms. Add theirs with "berm providers lock -platform=OS_ARCH".'
            )
            self._context.warnings.append(warning("Incomplete lock file information for providers", detail))
        return self._chosen

    async def _install(self, wanted: Requirement) -> None:
        with about(short_name(wanted.source), wanted.range):
            name, lock = await self._select(wanted)
            release, offer = Release(name, lock.version, PLATFORM), None
            reused = await asyncio.to_thread(self._reuse, release, lock)
            if reused is None and name != wanted.source:
                offer = await self._origins.find(release, wanted.source)
                if offer is None and name in self._before:
                    release, lock = self._change_registry(release, lock, wanted.source)
            if reused:
                self._context.say(f"Using {release}, which is {reused[0]}")
                hashes = reused[1]
            else:
                hashes = await self._download(release, offer or await self._origins.offer(release, wanted.source), lock)
            self._chosen[release.source] = Lock(lock.version, str(wanted.constraints), lock.hashes | hashes)

    async def _select(self, wanted: Requirement) -> tuple[ProviderSource, Lock]:
        locked = locked_name(wanted.source, self._before)
        if locked and not self._upgrade:
            wanted.check(self._before[locked])
            return locked, self._before[locked]
        name, version = await self._origins.newest(wanted)
        lock = self._before.get(name)
        return name, lock if lock and lock.version == version else Lock(version)

    def _change_registry(self, release: Release, lock: Lock, source: ProviderSource) -> tuple[Release, Lock]:
        """The public registries list the same files, but for HashiCorp's providers, which OpenTofu builds again."""
        if source.namespace == "hashicorp":
            detail = (
                f"{LOCK_FILE} has {release.source}. berm takes the same version from {source.host}, whose build has "
                "other checksums, and gives it an entry of its own."
            )
            self._context.warnings.append(warning("Provider taken from another registry", detail))
            lock = Lock(lock.version)
        return structs.replace(release, source=source), lock

    def _reuse(self, release: Release, lock: Lock) -> tuple[str, frozenset[str]] | None:
        """Where a good copy already is, and its checksum."""
        if lock.hashes:
            with suppress(BermError, OSError):
                return "installed", frozenset([verified(release.source, lock, self._data_dir).checksum])
        config = self._context.config
        if config.cache and (cached := package_folder(config.cache, release.source, release.version)).is_dir():
            checksum = remembered_package_hash(cached, self._data_dir)
            if checksum in lock.hashes or (config.trust_cache and not lock.hashes):
                self._link(release, cached)
                return "in the plugin cache", frozenset([checksum])
        return None

    async def _download(self, release: Release, offer: Offer, lock: Lock) -> frozenset[str]:
        context = self._context
        context.say(f"Installing {release}...")
        base = context.config.cache or self._data_dir / "providers"
        with scratch_in(base) as scratch:
            package = await fetch(context, release, offer, scratch, lock.hashes)
            folder = package.folder
            if package.archive:
                folder = package_folder(base, release.source, release.version)
                await asyncio.to_thread(_place, package, folder, scratch)
        self._link(release, folder)
        context.say(f"Installed {release} ({offer.assurance})")
        if not offer.vouched and not lock.hashes:
            self._one_platform.append(short_name(release.source))
        return package.hashes

    def _link(self, release: Release, folder: Path) -> None:
        destination = package_folder(self._data_dir / "providers", release.source, release.version)
        if destination.resolve() != folder.resolve():
            with scratch_in(self._data_dir / "providers") as scratch:
                link = scratch.new_path()
                link.symlink_to(folder.resolve())
                scratch.put(link, destination)


def _place(package: Package, folder: Path, scratch: Scratch) -> None:
    """Other runs may share a cache: this takes OpenTofu's lock, and leaves an equal copy, which may be in use."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("a") as guard:
        fcntl.lockf(guard, fcntl.LOCK_EX)
        if not folder.is_dir() or package_hash(folder) != package.checksum:
            scratch.put(package.folder, folder)
