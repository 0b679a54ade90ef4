"""A provider's package for one platform: where it is, and how it is fetched and checked."""

import asyncio
from collections.abc import Collection
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from berm.addresses import DEFAULT_REGISTRY, ProviderSource
from berm.diagnostics import BermError, failure
from berm.install.archives import unpack
from berm.install.checksums import file_digest, package_hash
from berm.install.context import Context
from berm.install.installed import executable_in
from berm.install.lock_file import LOCK_FILE
from berm.install.placing import Scratch


class Release(Struct, frozen=True):
    source: ProviderSource
    version: str
    platform: str

    def __str__(self) -> str:
        return f"{short_name(self.source)} v{self.version}"

    @property
    def archive_name(self) -> str:
        return f"terraform-provider-{self.source.type}_{self.version}_{self.platform}.zip"


class Offer(Struct, frozen=True):
    location: Path | str  # a folder, an archive, or the URL of an archive
    expected: frozenset[str] = frozenset()  # the package must have one of these checksums
    vouched: frozenset[str] = frozenset()  # those of the release's other files, to be locked too
    assurance: str = "unauthenticated"


class Origin(Protocol):
    """A registry or a mirror. It answers with nothing for what it does not have."""

    async def versions(self, source: ProviderSource) -> list[str]: ...

    async def offer(self, release: Release) -> Offer | None: ...


class Package(Struct, frozen=True):
    folder: Path
    archive: Path | None  # None if the folder is a mirror's own
    checksum: str
    hashes: frozenset[str]  # all that belong in the lock file


def short_name(source: ProviderSource) -> str:
    return str(source).removeprefix(f"{DEFAULT_REGISTRY}/")


async def fetch(context: Context, release: Release, offer: Offer, scratch: Scratch, locked: Collection[str]) -> Package:
    """Raises unless the package is what both its origin and the `locked` checksums, if any, say."""
    location = offer.location
    if isinstance(location, str):
        url, location = location, scratch.new_path()
        await context.web.download(url, location, str(release))
    package, actual = await asyncio.to_thread(_open, release, offer, location, scratch)
    if locked and actual.isdisjoint(locked):
        advice = f'If it was locked on other platforms only, run "berm providers lock -platform={release.platform}".'
        raise failure("Checksum mismatch", f"The package matches none of the checksums in {LOCK_FILE}. {advice}")
    return package


def _open(release: Release, offer: Offer, location: Path, scratch: Scratch) -> tuple[Package, set[str]]:
    if location.is_dir():
        executable_in(location, release.source)
        checksum = package_hash(location)
        return Package(location, None, checksum, frozenset([checksum])), {checksum}
    actual = {f"zh:{file_digest(location)}"}
    if offer.expected and all(each.startswith("zh:") for each in offer.expected) and actual.isdisjoint(offer.expected):
        raise _not_as_published()
    folder = scratch.new_path()
    unpack(location, folder, is_zip=True)
    checksum = package_hash(folder)
    actual.add(checksum)
    if offer.expected and actual.isdisjoint(offer.expected):
        raise _not_as_published()
    program = executable_in(folder, release.source)
    program.chmod(
        program.stat().st_mode | (program.stat().st_mode & 0o444) >> 2
    )  # an archive from Windows has no modes
    return Package(folder, location, checksum, offer.vouched | (offer.expected & actual) | {checksum}), actual


def _not_as_published() -> BermError:
    return failure("Checksum mismatch", "The download does not have the checksum that was published for it.")
