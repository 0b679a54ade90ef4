"""Which functions exist, and where each is declared."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Protocol

from msgspec import structs

from berm.functions.declare import IMPURE, NEEDS_RUN, Builtin
from berm.hcl.interface import Expression, Function

_FAMILIES = {
    "charsets": "textdecodebase64 textencodebase64",
    "compression": "base64gunzip base64gzip",
    "conversions": "coalesce ephemeralasnull issensitive list map nonsensitive sensitive tobool tolist tomap tonumber "
    "toset tostring type",
    "crypto": "base64sha256 base64sha512 bcrypt filebase64sha256 filebase64sha512 filemd5 filesha1 filesha256 "
    "filesha512 md5 rsadecrypt sha1 sha256 sha512 uuid uuidv5",
    "csv_text": "csvdecode",
    "dates": "formatdate plantimestamp timeadd timecmp timestamp",
    "encodings": "base64decode base64encode urldecode urlencode",
    "files": "abspath basename dirname file filebase64 fileexists fileset pathexpand",
    "formatting": "format formatlist",
    "json_text": "jsondecode jsonencode",
    "maps": "keys lookup merge transpose values zipmap",
    "networks": "cidrcontains cidrhost cidrnetmask cidrsubnet cidrsubnets",
    "numbers": "abs ceil floor log max min parseint pow range signum sum",
    "patterns": "regex regexall replace",
    "sequences": "alltrue anytrue chunklist coalescelist compact concat contains distinct element flatten index length "
    "matchkeys one reverse slice sort",
    "sets": "setintersection setproduct setsubtract setunion",
    "strings": "chomp endswith indent join lower split startswith strcontains strrev substr title trim trimprefix "
    "trimspace trimsuffix upper",
    "templates": "templatefile templatestring",
    "tfvars": "provider::terraform::decode_tfvars provider::terraform::encode_expr provider::terraform::encode_tfvars",
    "yaml_reading": "yamldecode",
    "yaml_writing": "yamlencode",
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}
_FAMILY_OF |= {f"core::{name}": family for name, family in _FAMILY_OF.items() if "::" not in name}


@cache
def _declared(name: str) -> Builtin:
    declared = vars(import_module(f"berm.functions.{_FAMILY_OF[name]}"))
    bare = name.rpartition("::")[2]
    # A trailing underscore keeps a declaration from hiding a Python name.
    function: Builtin = declared.get(bare + "_") or declared[bare]
    return function


def lookup_function(name: str) -> Function | None:
    """A function that needs nothing but its arguments."""
    function = _declared(name) if name in _FAMILY_OF else None
    return None if function is None or function.options & NEEDS_RUN else function


class Provided(Protocol):
    """Providers' functions."""

    def get(self, name: str) -> Function | None: ...

    def names(self) -> list[str]: ...


class Functions:
    """All functions, for one run."""

    def __init__(
        self,
        base_dir: Path,
        environment: Mapping[str, str],
        *,
        plan_time: str | None,
        applying: bool,
        console: bool = False,
        provided: Provided | None = None,
    ) -> None:
        self.base_dir = base_dir.absolute()
        self.environment = environment
        self.plan_time = plan_time
        self.applying = applying
        self.templates: dict[tuple[str, str], Expression] = {}  # parsed, by file name and text
        self.template_depth = 0
        self._absent = "plantimestamp" if console else "type"
        self._provided = provided
        self._bound: dict[str, Function] = {}

    def get(self, name: str) -> Function | None:
        if name not in self._bound and self._exists(name):
            self._bound[name] = _declared(name).bind(self)
        return self._bound.get(name) or (self._provided.get(name) if self._provided else None)

    def names(self) -> list[str]:
        return [name for name in _FAMILY_OF if self._exists(name)] + (self._provided.names() if self._provided else [])

    def distrust_templates(self) -> None:
        """A template has called a function such as `uuid`, so equal renderings may no longer share a result."""
        for name in _FAMILIES["templates"].split():
            function = _declared(name).bind(self)
            self._bound[name] = self._bound[f"core::{name}"] = structs.replace(
                function, options=function.options | IMPURE
            )

    def _exists(self, name: str) -> bool:
        return name in _FAMILY_OF and name.removeprefix("core::") != self._absent
