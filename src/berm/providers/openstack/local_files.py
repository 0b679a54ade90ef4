"""Files on this machine that arguments name."""

from collections.abc import Iterator
from contextlib import contextmanager

from berm.diagnostics import failure
from berm.provider.rules import names
from berm.provider.streams import readable_size
from berm.provider.survey import Rule
from berm.providers.openstack.preflight.catalogs import Planned
from berm.values import Path


@contextmanager
def using_file(argument: str, summary: str = "Cannot read the file") -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        reason = problem.strerror or type(problem).__name__
        raise failure(summary, f'"{argument}" names a path that cannot be used: {reason}.', path=(argument,)) from None


def names_a_file(argument: str) -> Rule:
    async def look_up(item: Planned, text: str, _: Path) -> None:
        with using_file(argument):
            readable_size((await item.api()).local_path(text))

    return names(argument, look_up)
