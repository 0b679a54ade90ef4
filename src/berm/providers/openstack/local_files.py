"""Files on this machine that arguments name."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from berm.diagnostics import failure
from berm.provider.rules import names
from berm.provider.streams import md5_of, readable_size
from berm.provider.survey import Rule
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.preflight.catalogs import Planned
from berm.values import Path


@contextmanager
def using_file(argument: str, summary: str = "Cannot read the file") -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        reason = problem.strerror or type(problem).__name__
        raise failure(summary, f'"{argument}" names a path that cannot be used: {reason}.', path=(argument,)) from None


async def configured_file_checksum(op: Op, argument: str) -> str | None:
    """None if the argument is unset or unknown, or its file cannot be read."""
    if isinstance(text := op.config[argument], str):
        with suppress(OSError):
            return await md5_of(op.api.local_path(text))
    return None


def names_a_file(argument: str) -> Rule:
    async def look_up(item: Planned, text: str, _: Path) -> None:
        with using_file(argument):
            readable_size((await item.api()).local_path(text))

    return names(argument, look_up)
