"""Versions of providers, whose constraints the peers read a little differently from those of modules."""

import re
from collections.abc import Iterable

from berm.config.versions import OPERATOR_ORDER, Bound, Version, parse_version, parse_version_constraint

_LABEL = r"[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*"
_RELEASE = re.compile(rf"[0-9]{{1,18}}(\.[0-9]{{1,18}}){{2}}(-{_LABEL})?(\+{_LABEL})?")


def is_release(text: str) -> bool:
    """Such a text is also safe as the name of a folder."""
    return bool(_RELEASE.fullmatch(text))


def newest(versions: Iterable[str]) -> str | None:
    return max(versions, key=lambda text: (parse_version(text).rank(3), text), default=None)


class Constraints:
    """All that the modules ask of one provider."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        bounds = {_normal(bound) for text in texts if text for bound in parse_version_constraint(text).bounds}
        self._bounds = sorted(bounds, key=_order)

    def allows(self, text: str) -> bool:
        """A prerelease must be asked for by its exact number."""
        version = parse_version(text)
        if version.prerelease:
            release = Version(version.numbers)
            others = [bound for bound in self._bounds if not bound.version.prerelease]
            return Bound("", version) in self._bounds and all(bound.allows(release) for bound in others)
        return all(bound.allows(version) for bound in self._bounds)

    def __str__(self) -> str:
        """As the lock file has them. The peers refuse any other spelling or order."""
        return ", ".join(f"{bound.operator} {_spell(bound.version)}".lstrip() for bound in self._bounds)


def _normal(bound: Bound) -> Bound:
    numbers = bound.version.padded(2 if bound.operator == "~>" else 3)
    return Bound("" if bound.operator == "=" else bound.operator, Version(numbers, bound.version.prerelease))


def _order(bound: Bound) -> tuple[object, ...]:
    return bound.version.rank(3), OPERATOR_ORDER.index(bound.operator), -len(bound.version.numbers)


def _spell(version: Version) -> str:
    return ".".join(map(str, version.numbers)) + f"-{version.prerelease}" * bool(version.prerelease)
