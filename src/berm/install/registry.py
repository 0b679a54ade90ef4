"""The provider registry protocol."""

import asyncio
import re
from urllib.parse import quote

from msgspec import Struct

from berm.addresses import DEFAULT_REGISTRY, ProviderSource
from berm.diagnostics import failure, warning
from berm.install.context import Context
from berm.install.packages import Offer, Release, short_name

_SERVICE = "providers.v1"
_PROTOCOLS = ("5", "6")


class _Version(Struct):
    version: str


class _Versions(Struct):
    versions: list[_Version] | None = None
    warnings: list[str] | None = None


class _Key(Struct):
    ascii_armor: str


class _Keys(Struct):
    gpg_public_keys: list[_Key] | None = None


class _Download(Struct):
    os: str
    arch: str
    filename: str
    download_url: str
    shasum: str
    shasums_url: str
    shasums_signature_url: str = ""
    protocols: list[str] | None = None
    signing_keys: _Keys | None = None


class Registry:
    """Asks the host in each provider's own address."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def __str__(self) -> str:
        return "its registry"

    async def versions(self, source: ProviderSource) -> list[str]:
        page = await self._context.web.ask_service(source.host, _SERVICE, f"{_path(source)}/versions")
        if page.missing:
            return []
        listed = page.decode(_Versions)
        for text in listed.warnings or ():
            self._context.warnings.append(warning(f"The registry warns about {short_name(source)}", text))
        return [each.version.removeprefix("v") for each in listed.versions or ()]

    async def offer(self, release: Release) -> Offer | None:
        web = self._context.web
        path = f"{_path(release.source)}/{release.version}/download/{release.platform.replace('_', '/')}"
        page = await web.ask_service(release.source.host, _SERVICE, path)
        if page.missing:
            return None
        download = page.decode(_Download)
        if f"{download.os}_{download.arch}" != release.platform:
            raise failure("Invalid response", f"The registry offers another platform than {release.platform}.")
        if download.protocols and not any(each.partition(".")[0] in _PROTOCOLS for each in download.protocols):
            detail = f"It speaks plugin protocol {', '.join(download.protocols)}, and berm speaks 5 and 6."
            raise failure("Incompatible provider version", f"{detail} Choose another version.")
        keys = [key.ascii_armor for key in (download.signing_keys or _Keys()).gpg_public_keys or ()]
        # OpenTofu's registry lists providers whose authors have given it no key. No other registry may.
        signed = bool(keys) or release.source.host != DEFAULT_REGISTRY or self._enforced("VALIDATION")
        links = [download.shasums_url, *[download.shasums_signature_url] * bool(keys)]
        sums, *signature = [each.content() for each in await asyncio.gather(*map(web.get, map(page.link, links)))]
        assurance = self._check_signature(sums, b"".join(signature), keys) if signed else "unsigned: it has no key"
        digests = {
            name: digest.lower()
            for digest, name in re.findall(r"^([0-9a-fA-F]{64}) +\*?(\S+)", sums.decode(errors="replace"), re.MULTILINE)
        }
        if digests.get(download.filename) != download.shasum.lower():
            detail = f"The registry's checksum of {download.filename} is not the one in the release's own list."
            raise failure("Checksum mismatch", detail)
        expected = frozenset([f"zh:{digests[download.filename]}"])
        return Offer(
            page.link(download.download_url), expected, frozenset(f"zh:{each}" for each in digests.values()), assurance
        )

    def _check_signature(self, sums: bytes, signature: bytes, keys: list[str]) -> str:
        from berm.install.signatures import find_signer

        signer = find_signer(sums, signature, keys)
        if signer.expired and self._enforced("EXPIRATION"):
            raise failure("Invalid signature", f"Its signing key, {signer.key_id}, has expired.")
        return f"signed, key ID {signer.key_id}" + ", which has expired" * signer.expired

    def _enforced(self, check: str) -> bool:
        return self._context.environment.get(f"OPENTOFU_ENFORCE_GPG_{check}") == "true"


def _path(source: ProviderSource) -> str:
    return quote(f"{source.namespace}/{source.type}")
