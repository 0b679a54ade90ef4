"""The forms of a module's `source`, and the one spelling of each that the peers record."""

import posixpath
import re
from urllib.parse import parse_qsl, quote, unquote_plus, urlencode

from msgspec import Struct

from berm.addresses import DEFAULT_REGISTRY
from berm.diagnostics import failure

_NAME = r"[0-9A-Za-z](?:[\w-]{0,62}[0-9A-Za-z])?"
_CODE_HOSTS = r"(?:github\.com|bitbucket\.org)/"
_REGISTRY = re.compile(rf"(?!{_CODE_HOSTS})(?:([^/.@]+\.[^/@]+)/)?({_NAME}/{_NAME}/[0-9a-z]{{1,64}})(?://(.*))?")
_PARTS = re.compile(r"(?:(\w+)::)?((?:[\w+.-]+://)?[^?]*?)(?://(?<!://)([^?]*))?(?:\?(.*))?", re.DOTALL)


class RegistryModule(Struct, frozen=True):
    host: str
    path: str  # namespace/name/system
    inside: str  # the module's folder in its package

    def __str__(self) -> str:
        return f"{self.host}/{self.path}{self.inside and '//' + self.inside}"


class RemoteModule(Struct, frozen=True):
    forced: str  # what stands before "::"
    url: str
    inside: str

    @property
    def kind(self) -> str:
        return self.forced or self.url.partition(":")[0].lower()

    @property
    def package(self) -> str:
        return f"{self.forced and self.forced + '::'}{self.url}"

    def __str__(self) -> str:
        place, mark, query = self.package.partition("?")
        return f"{place}{self.inside and '//' + self.inside}{mark}{query}"


def is_local(source: str) -> bool:
    return source.startswith(("./", "../", ".\\", "..\\"))


def tidy_local(source: str) -> str:
    path = posixpath.normpath(source.replace("\\", "/"))
    return {".": "./", "..": "../"}.get(path) or (path if path.startswith("../") else f"./{path}")


def parse_address(source: str) -> RegistryModule | RemoteModule:
    """For a source that is not local."""
    if match := _REGISTRY.fullmatch(source):
        return RegistryModule((match[1] or DEFAULT_REGISTRY).lower().removesuffix(":443"), match[2], _inside(match[3]))
    return parse_remote(source)


def parse_remote(source: str) -> RemoteModule:
    parts = _PARTS.fullmatch(source)
    assert parts, "any text matches"
    forced, place, inside, query = parts.groups("")
    kind = ""
    if match := re.fullmatch(rf"({_CODE_HOSTS}[^/]+/[^/]+?)(?:\.git)?(?:/(.*))?", place):
        kind, place, inside = "git", f"https://{match[1]}.git", posixpath.join(match[2] or "", inside)
    elif match := re.fullmatch(r"(git@[^:/]+):/?(.+)" if forced != "git" else r"([^@:/]+@[^:/]+):/?(.+)", place):
        kind, place, query = "git", f"ssh://{match[1]}/{match[2]}", urlencode(sorted(parse_qsl(query)))
    elif match := re.fullmatch(r"(?:([^./]+)\.)?(s3[^/]*\.amazonaws\.com)/(.*)", place):
        kind, place = "s3", "https://" + "/".join(filter(None, (match[2], match[1], match[3])))
    elif re.match(r"[^/:]*\.(amazonaws|googleapis)\.com/", place):
        kind, place = "gcs" if ".googleapis." in place else "s3", f"https://{place}"
    elif place.startswith("/"):
        place = f"file://{quote(place)}"
    elif not re.match(r"[A-Za-z][\w+.-]*:", place) or "\0" in source:
        example = without_secrets(source)
        detail = f'A source is a registry address, a URL, or a folder that starts with ./ or ../, as in "./{example}".'
        raise failure("Invalid module source address", detail)
    return RemoteModule(forced or kind, place + (query and f"?{query}"), _inside(inside))


def _inside(folder: str | None) -> str:
    folder = posixpath.normpath((folder or "").lstrip("/"))
    if folder.split("/")[0] == ".." or "\0" in folder:
        raise failure("Invalid module source address", f"The folder {folder!r} leads outside the module's package.")
    return "" if folder == "." else folder


def take_parameters(url: str, *names: str) -> tuple[str, dict[str, str]]:
    """The URL without these parameters, the rest byte for byte, and the values of those that it had."""
    place, _, query = url.partition("?")
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    rest = "&".join("".join(pair) for pair in pairs if pair[0] not in names)
    return place + (rest and f"?{rest}"), {name: unquote_plus(value) for name, _, value in pairs if name in names}


def without_secrets(text: str) -> str:
    """Hides the logins in URLs, and every parameter but those that say what to fetch."""
    text = re.sub(r"(?<=://)(?!git@)[^/\s]*@", "***@", text)
    return re.sub(r"([?&](?!(?:ref|depth|archive|checksum)=)[\w.-]+=)[^&\s'\"]*", r"\1***", text)
