"""Fetches providers for any platforms without installing them: to lock their checksums, or to fill a mirror."""

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from berm.diagnostics import failure
from berm.install.context import Context, about
from berm.install.installed import PLATFORM, locked_name
from berm.install.lock_file import Lock, Locks
from berm.install.mirrors import FolderMirror
from berm.install.origins import Origins, Requirement
from berm.install.packages import Package, Release, fetch, short_name
from berm.install.placing import Scratch, scratch_in


class PlatformFetcher:
    def __init__(
        self,
        context: Context,
        origins: Origins,
        locks: Locks,
        requirements: Sequence[Requirement],
        platforms: Sequence[str],
    ) -> None:
        for platform in platforms:
            if not re.fullmatch(r"[a-z0-9]+_[a-z0-9]+", platform):
                raise failure("Invalid target platform", f'"{platform}" is not of the form OS_ARCH, as linux_amd64 is.')
        self._context = context
        self._origins = origins
        self._locks = locks
        self._requirements = requirements
        self._platforms = list(dict.fromkeys(platforms)) or [PLATFORM]

    def lock(self) -> Locks:
        """The entries of the lock file, with the platforms' checksums added."""
        locks = dict(self._locks)

        def add(wanted: Requirement, release: Release, package: Package, scratch: Scratch) -> None:
            known = locks[release.source].hashes if release.source in locks else frozenset()
            locks[release.source] = Lock(release.version, str(wanted.constraints), known | package.hashes)

        self._fetch_all(Path(tempfile.gettempdir()), add)
        return locks

    def mirror(self, folder: Path) -> None:
        mirror = FolderMirror(folder)

        def add(wanted: Requirement, release: Release, package: Package, scratch: Scratch) -> None:
            assert package.archive, "a registry offers only archives"
            scratch.put(package.archive, mirror.archive_path(release))
            mirror.index(release, package.checksum)

        self._fetch_all(folder, add)

    def _fetch_all(self, base: Path, use: Callable[[Requirement, Release, Package, Scratch], None]) -> None:
        context = self._context
        releases: list[tuple[Requirement, Release]] = []

        async def select(wanted: Requirement) -> None:
            with about(short_name(wanted.source), wanted.range):
                if name := locked_name(wanted.source, self._locks):
                    wanted.check(self._locks[name])
                    version = self._locks[name].version
                    sample = Release(name, version, self._platforms[0])
                    if name != wanted.source and not await self._origins.find(sample, wanted.source):
                        name = wanted.source
                else:
                    name, version = await self._origins.newest(wanted)
                releases.extend((wanted, Release(name, version, platform)) for platform in self._platforms)

        async def get(wanted: Requirement, release: Release) -> None:
            with about(short_name(wanted.source), wanted.range), scratch_in(base) as scratch:
                context.say(f"Fetching {release} for {release.platform}...")
                offer = await self._origins.offer(release, wanted.source)
                use(wanted, release, await fetch(context, release, offer, scratch, ()), scratch)
                context.say(f"Fetched {release} for {release.platform} ({offer.assurance})")

        context.run_all(map(select, self._requirements))
        context.run_all(get(*pair) for pair in releases)
