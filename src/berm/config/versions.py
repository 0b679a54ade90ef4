"""Version numbers and constraints such as `>= 1.2, != 1.4.1`."""

import operator
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

_IDENTIFIERS = r"[0-9A-Za-z~-]+(?:\.[0-9A-Za-z~-]+)*"
_VERSION = re.compile(
    rf"v?([0-9]{{1,18}}(?:\.[0-9]{{1,18}})*)(?:(?:-|(?=[A-Za-z~]))({_IDENTIFIERS}))?(?:\+{_IDENTIFIERS})?"
)
_OPERATOR = re.compile(r"(~>|>=|<=|!=|[=<>]|)\s*(.*)", re.DOTALL)
OPERATOR_ORDER = (">", ">=", "", "~>", "<=", "<", "!=")  # in which bounds on one version are written
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "~>": operator.ge,
}


class Version(Struct, frozen=True):
    numbers: tuple[int, ...]  # as many as were written
    prerelease: str = ""

    def padded(self, length: int) -> tuple[int, ...]:
        return self.numbers + (0,) * (length - len(self.numbers))

    def rank(self, length: int) -> tuple[object, ...]:
        """Orders as semantic versioning does, among versions of up to `length` numbers."""
        parts = [(0, len(part), part) if part.isdigit() else (1, 0, part) for part in self.prerelease.split(".")]
        return self.padded(length), not self.prerelease, parts


class Bound(Struct, frozen=True):
    operator: str
    version: Version

    def allows(self, version: Version) -> bool:
        limit = self.version
        length = max(len(version.numbers), len(limit.numbers))
        # A range admits a prerelease only if it names a prerelease of the same version.
        unasked = version.prerelease and not (limit.prerelease and version.padded(length) == limit.padded(length))
        if unasked and self.operator not in ("", "=", "!="):
            return False
        if self.operator == "~>":
            fixed = limit.numbers[:-1]
            if version.padded(length)[: len(fixed)] != fixed or (limit.prerelease and not version.prerelease):
                return False
        return _COMPARISONS[self.operator](version.rank(length), limit.rank(length))


class VersionConstraint(Struct, frozen=True):
    bounds: tuple[Bound, ...]

    def allows(self, version: Version) -> bool:
        return all(bound.allows(version) for bound in self.bounds)


def parse_version(text: str) -> Version:
    """Raises `ValueError`."""
    match = _VERSION.fullmatch(text)
    if not match:
        raise ValueError(f'"{text}" is not a version number')
    return Version(tuple(map(int, match[1].split("."))), match[2] or "")


def parse_version_constraint(text: str) -> VersionConstraint:
    """Raises `ValueError`."""
    matches = [_OPERATOR.fullmatch(part.strip()) for part in text.split(",")]
    return VersionConstraint(tuple([Bound(match[1], parse_version(match[2])) for match in matches if match]))
