"""Mirrors of providers, in a folder or behind the network mirror protocol."""

from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec import Struct

from berm.addresses import ProviderSource
from berm.config.module_addresses import without_secrets
from berm.diagnostics import failure
from berm.install.cli_config import normal_host
from berm.install.context import Context
from berm.install.installed import package_folder
from berm.install.packages import Offer, Release
from berm.install.placing import write_shared


class _Index(Struct):
    versions: dict[str, object] = {}


class _Archive(Struct, omit_defaults=True, kw_only=True):
    hashes: list[str] | None = None
    url: str


class _Archives(Struct):
    archives: dict[str, _Archive] = {}


class FolderMirror:
    """Holds HOST/NAMESPACE/TYPE/VERSION/PLATFORM/ folders, or archives in HOST/NAMESPACE/TYPE/."""

    def __init__(self, base: Path) -> None:
        self._base = base

    def __str__(self) -> str:
        return str(self._base)

    async def versions(self, source: ProviderSource) -> list[str]:
        unpacked = [path.parent.name for path in (self._base / str(source)).glob("*/*_*") if path.is_dir()]
        return unpacked + [release.version for release in self._packed(source)]

    async def offer(self, release: Release) -> Offer | None:
        folder = package_folder(self._base, release.source, release.version, release.platform)
        return next((Offer(path) for path in (folder, self.archive_path(release)) if path.exists()), None)

    def archive_path(self, release: Release) -> Path:
        return self._base / str(release.source) / release.archive_name

    def _packed(self, source: ProviderSource) -> list[Release]:
        archives = (self._base / str(source)).glob(f"terraform-provider-{source.type}_*_*_*.zip")
        return [Release(source, *path.stem.split("_", 2)[1:]) for path in sorted(archives)]

    def index(self, release: Release, checksum: str) -> None:
        """Lists an archive in the files that let a web server offer this folder as a network mirror."""
        folder = self._base / str(release.source)
        listing = folder / f"{release.version}.json"
        try:
            listed = msgspec.json.decode(listing.read_bytes(), type=_Archives) if listing.exists() else _Archives()
        except ValueError as problem:
            raise failure("Damaged mirror", f"{listing} cannot be read: {problem}. Delete it.") from None
        listed.archives[release.platform] = _Archive(hashes=[checksum], url=release.archive_name)
        versions = {each.version for each in self._packed(release.source)}
        for path, content in ((listing, listed), (folder / "index.json", _Index({each: {} for each in versions}))):
            write_shared(path, msgspec.json.format(msgspec.json.encode(content, order="deterministic")))


class NetworkMirror:
    def __init__(self, context: Context, url: str) -> None:
        self._context = context
        self._url = url.rstrip("/")
        if not url.startswith("https://"):
            raise failure("Invalid network mirror", f'The address "{self}" must start with https://.')
        self._host = normal_host(url.split("/")[2].rpartition("@")[2])

    def __str__(self) -> str:
        return without_secrets(self._url)

    async def versions(self, source: ProviderSource) -> list[str]:
        page = await self._context.web.ask(self._host, f"{self._url}/{quote(str(source), '/:')}/index.json")
        return [] if page.missing else list(page.decode(_Index).versions)

    async def offer(self, release: Release) -> Offer | None:
        url = f"{self._url}/{quote(str(release.source), '/:')}/{release.version}.json"
        page = await self._context.web.ask(self._host, url)
        archive = None if page.missing else page.decode(_Archives).archives.get(release.platform)
        if archive is None:
            return None
        expected = frozenset(archive.hashes or ())
        return Offer(page.link(archive.url), expected, assurance="verified checksum" if expected else "unauthenticated")
