"""From the `source` of a module call to a folder."""

import re
from functools import cached_property
from urllib.parse import unquote

import msgspec

from berm.addresses import ModulePath
from berm.config.files import Files, join
from berm.config.model import ModuleCall
from berm.config.versions import parse_version, parse_version_constraint
from berm.diagnostics import BermError, failure

_LOCAL = ("./", "../", ".\\", "..\\")
_NAME = r"[0-9A-Za-z](?:[\w-]{0,62}[0-9A-Za-z])?"
_CODE_HOSTS = r"(?:github\.com|bitbucket\.org)/"
_REGISTRY = rf"(?!{_CODE_HOSTS})(?:[^/.]+\.[^/]+/)?{_NAME}/{_NAME}/[0-9a-z]{{1,64}}(?://.*)?"
_REMOTE = rf"\w+::|[A-Za-z][\w+.-]*:|/|{_CODE_HOSTS}|git@|[^/]*\.(?:amazonaws|googleapis)\.com/"


class _Installed(msgspec.Struct, rename="pascal"):
    key: str
    source: str
    dir: str
    version: str = ""


class _Manifest(msgspec.Struct, rename="pascal"):
    modules: list[_Installed] | None = None


class ModuleFinder:
    def __init__(self, files: Files, data_dir: str, prefix: ModulePath = ()) -> None:
        self._files = files
        self._prefix = prefix
        self._manifest = join(data_dir, "modules/modules.json")
        self._local: dict[tuple[str, str], str] = {}

    def folder(self, call: ModuleCall, caller: str, path: ModulePath) -> str:
        """`caller` is the folder of the module that holds the call, and `path` the called module's."""
        source, range = call.source, call.source_expression.range
        if call.version and (source.startswith(_LOCAL) or not re.fullmatch(_REGISTRY, source)):
            detail = 'Only a module from a registry, such as "namespace/name/system", can have a version.'
            raise failure("Invalid registry module source address", detail, range)
        if source.startswith(_LOCAL):
            if (caller, source) not in self._local:
                self._local[caller, source] = self._files.follow_links(join(caller, source.replace("\\", "/")))
            return self._local[caller, source]
        if not re.fullmatch(_REGISTRY, source) and not re.match(_REMOTE, source):
            detail = (
                f'A source is a registry address, a URL, or a folder that starts with ./ or ../, as in "./{source}".'
            )
            raise failure("Invalid module source address", detail, range)
        installed = self._installed.get(".".join(self._prefix + path))
        if installed is None or not self._files.has_folder(installed.dir):
            raise _needs_download("Module not installed", "This module has not been downloaded.", call)
        if _essence(installed.source) != _essence(source):
            raise _needs_download("Module source has changed", "The downloaded copy is from another source.", call)
        if call.version and not _allows(call.version, installed.version):
            detail = f'The downloaded version, {installed.version or "unknown"}, does not meet "{call.version}".'
            raise _needs_download("Module version requirements have changed", detail, call)
        return join(".", installed.dir)

    @cached_property
    def _installed(self) -> dict[str, _Installed]:
        text = self._files.read(self._manifest).text if self._files.exists(self._manifest) else ""
        try:
            return {record.key: record for record in msgspec.json.decode(text or "{}", type=_Manifest).modules or ()}
        except (msgspec.DecodeError, RecursionError) as problem:
            detail = f'{self._manifest} is damaged: {problem}. Delete it and run "tofu get".'
            raise failure("Failed to read module manifest", detail) from None


def _needs_download(summary: str, cause: str, call: ModuleCall) -> BermError:
    return failure(summary, f'{cause} berm cannot download modules yet: run "tofu get", then berm again.', call.range)


def _allows(constraint: str, version: str) -> bool:
    try:
        return parse_version_constraint(constraint).allows(parse_version(version))
    except ValueError:
        return False


def _essence(source: str) -> tuple[str, list[str]]:
    """What a source has in common with the spelled-out form that the manifest holds."""
    place, _, query = source.partition("?")
    place = re.sub(r"^(\w+::)?([\w+.-]+://)?|\.git(?=/|$)", "", unquote(place))
    if re.fullmatch(_REGISTRY, source):
        package, _, inside = place.partition("//")
        place = re.sub(r"^registry\.(opentofu\.org|terraform\.io)/", "", package.lower()) + "/" + inside
    place = re.sub(r"^([^./]+)\.(s3[^/]*\.amazonaws\.com)/", r"\2/\1/", place)
    return join(".", place.replace(":", "/")), sorted(unquote(query).split("&"))
