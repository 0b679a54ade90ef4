"""Gets the files of a module from a registry, a git repository, an archive or a folder."""

import asyncio
import glob
import hashlib
import html
import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from msgspec import Struct

from berm.config.module_addresses import RegistryModule, RemoteModule, parse_remote, take_parameters, without_secrets
from berm.config.versions import Version, parse_version, parse_version_constraint
from berm.diagnostics import failure
from berm.install.archives import require_contained, unpack
from berm.install.context import Context, shared
from berm.install.credentials import from_netrc
from berm.install.git import clone
from berm.install.placing import Scratch

_SERVICE = "modules.v1"
_FORMATS = ("zip", "tar.gz", "tgz", "tar.bz2", "tar.tbz2", "tbz2", "tar.xz", "txz", "tar")
_DIGESTS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
_MAX_HOPS = 10
_CLONES_AT_ONCE = 8


class _Version(Struct):
    version: str


class _Module(Struct):
    versions: list[_Version] | None = None


class _Versions(Struct):
    modules: list[_Module] | None = None


class _Location(Struct):
    location: str = ""


class Fetched(NamedTuple):
    package: Path  # shared by the calls that name it
    inside: str  # the module's folder in the package
    version: str


class ModuleFetcher:
    """Asks each question, and fetches each package, once."""

    def __init__(self, context: Context, scratch: Scratch) -> None:
        self._context = context
        self._scratch = scratch
        self._listings: dict[str, asyncio.Future[dict[str, Version]]] = {}
        self._locations: dict[str, asyncio.Future[RemoteModule]] = {}
        self._packages: dict[str, asyncio.Future[Path]] = {}
        self._clones = asyncio.Semaphore(_CLONES_AT_ONCE)

    async def fetch(self, address: RegistryModule | RemoteModule, constraint: str) -> Fetched:
        version, inside = "", address.inside
        if isinstance(address, RegistryModule):
            module, name = address, f"{address.host}/{address.path}"
            version = _choose(await shared(self._listings, name, lambda: self._versions(module)), constraint)
            address = await shared(self._locations, f"{name}/{version}", lambda: self._locate(module, version))
            inside = posixpath.join(address.inside, inside)
        remote = address
        package = await shared(self._packages, remote.package, lambda: self._package(remote, 0))
        return Fetched(package, _subfolder(package, inside), version.removeprefix("v"))

    async def _versions(self, module: RegistryModule) -> dict[str, Version]:
        page = await self._context.web.ask_service(module.host, _SERVICE, f"{module.path}/versions")
        if page.missing:
            raise failure("Module not found", f"The registry {module.host} has no module {module.path}.")
        versions = {}
        for listed in (page.decode(_Versions).modules or [])[:1]:
            for each in listed.versions or ():
                with suppress(ValueError):
                    versions[each.version] = parse_version(each.version)
        return versions

    async def _locate(self, module: RegistryModule, version: str) -> RemoteModule:
        page = await self._context.web.ask_service(
            module.host, _SERVICE, f"{module.path}/{quote(version, '+')}/download"
        )
        header = page.response.headers.get("X-Terraform-Get", "")
        in_body = page.content() and (not header or page.response.json())
        location = (page.decode(_Location).location if in_body else "") or header
        if not location:
            raise failure("Invalid response", f"{page.response.request} does not say where the module is.")
        return parse_remote(_absolute(location, page.url))

    async def _package(self, remote: RemoteModule, hops: int) -> Path:
        if remote.kind == "git":
            async with self._clones:
                return await clone(remote.url, self._scratch, self._context.environment)
        if remote.kind not in ("http", "https", "file"):
            detail = f'berm cannot download from {remote.kind} sources, but uses what "tofu get" has downloaded.'
            raise failure("Unsupported module source", detail)
        url, given = take_parameters(remote.url, "archive", "checksum")
        place = url.partition("?")[0]
        format = given.get("archive") or next((each for each in _FORMATS if place.endswith(f".{each}")), "false")
        if format not in (*_FORMATS, "false"):
            raise failure("Unsupported archive format", f'"{format}" is not one of {", ".join(_FORMATS)}.')
        if format == "false" and "checksum" in given:
            raise failure("Invalid checksum", "Only an archive can have a checksum.")
        if remote.kind == "file":
            file = Path(unquote(place.removeprefix("file://")))
            if not (file.is_dir() if format == "false" else file.is_file()):
                raise failure("Module not found", f"There is no folder or archive at {file}.")
            if format == "false":
                return file
        elif format == "false":
            return await self._follow(url, hops)
        else:
            file = self._scratch.new_path()
            await self._context.web.download(url, file, without_secrets(place), self._login(url))
        folder = self._scratch.new_path()
        if "checksum" in given:
            await asyncio.to_thread(_check, file, given["checksum"])
        await asyncio.to_thread(unpack, file, folder, is_zip=format == "zip")
        return folder

    async def _follow(self, url: str, hops: int) -> Path:
        """A page that is no archive names the real source, in a header or a meta tag."""
        if hops == _MAX_HOPS:
            raise failure("Too many redirects", f"X-Terraform-Get led on {_MAX_HOPS} times.")
        page = await self._context.web.get(f"{url}{'&' if '?' in url else '?'}terraform-get=1", self._login(url))
        text = page.content().decode(errors="replace")
        location = page.response.headers.get("X-Terraform-Get") or _meta_tag(text)
        if not location:
            detail = f'{page.response.request} names no source. For an archive, add "?archive=zip" or its like.'
            raise failure("Module not found", detail)
        remote = parse_remote(_absolute(location, page.url))
        if remote.url.startswith("file:"):
            raise failure("Invalid response", f"{page.response.request} points to a file on this machine.")
        package = await self._package(remote, hops + 1)
        folder = package / _subfolder(package, remote.inside)
        require_contained(folder)
        return folder.resolve()

    def _login(self, url: str) -> str:
        host = re.split(r"[/?]", url.partition("://")[2])[0].rpartition("@")[2]
        return from_netrc(re.sub(r":[0-9]+$", "", host), self._context.environment)


def _choose(versions: dict[str, Version], text: str) -> str:
    """The newest that is allowed. A prerelease must be asked for by its exact number."""
    bounds = parse_version_constraint(text).bounds if text else ()
    exact = any(bound.operator in ("", "=") for bound in bounds)
    ranked = sorted(versions, key=lambda each: versions[each].rank(len(versions[each].padded(3))), reverse=True)
    for each in ranked:
        if (exact or not versions[each].prerelease) and all(bound.allows(versions[each]) for bound in bounds):
            return each
    newest = f" The newest is {ranked[0]}." if ranked else ""
    asked = f'meets "{text}"' if text else "is a final release"
    raise failure("Unresolvable module version constraint", f"No version {asked}.{newest}")


def _absolute(location: str, base: str) -> str:
    """Joined by hand, since a URL library would drop the "//" that marks a subfolder."""
    if location.startswith("//"):
        return f"{base.partition('//')[0]}{location}"
    if not location.startswith(("/", "./", "../")):
        return location
    from berm.install.web import resolve

    path, mark, rest = re.split(r"(//|\?|$)", location, maxsplit=1)
    return resolve(base.partition("?")[0], path) + mark + rest


def _meta_tag(page: str) -> str:
    for tag in re.findall(r"<meta\s[^<>]{0,4000}>", page, re.IGNORECASE):
        pairs = re.findall(r"""\b(name|content)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""", tag, re.IGNORECASE)
        attributes = {name.lower(): html.unescape(value.strip("\"'")) for name, value in pairs}
        if attributes.get("name") == "terraform-get":
            return str(attributes.get("content", ""))
    return ""


def _check(file: Path, checksum: str) -> None:
    name, _, expected = checksum.lower().rpartition(":")
    if len(expected) not in _DIGESTS or name not in ("", _DIGESTS[len(expected)]):
        raise failure("Invalid checksum", f"It must be TYPE:HEX, with a type of {', '.join(_DIGESTS.values())}.")
    with file.open("rb") as content:
        actual = hashlib.file_digest(content, _DIGESTS[len(expected)]).hexdigest()
    if actual != expected:
        raise failure("Checksum mismatch", f"The archive's checksum is {actual}, not {expected}.")


def _subfolder(package: Path, pattern: str) -> str:
    """A pattern such as `*` stands for the one folder that it matches."""
    found = [pattern] if (package / pattern).is_dir() else glob.glob(pattern, root_dir=package)
    found = [each for each in found if (package / each).is_dir()]
    if len(found) != 1:
        raise failure(
            "Module subdirectory not found", f'{len(found) or "No"} folders match "{pattern}" in the package.'
        )
    if not (package / found[0]).resolve().is_relative_to(package.resolve()):
        raise failure("Invalid module source address", f'The folder "{pattern}" leads outside the package.')
    return found[0]
