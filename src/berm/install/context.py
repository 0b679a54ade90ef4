"""What all the downloads of one command share."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import structs

from berm.diagnostics import BermError, Diagnostic, Range, raise_errors
from berm.install.cli_config import load_cli_config
from berm.state.files import reporting

if TYPE_CHECKING:
    from berm.install.web import Web

T = TypeVar("T")


class Context:
    def __init__(
        self, directory: Path, data_dir: str, environment: Mapping[str, str], say: Callable[[str], None]
    ) -> None:
        """`say` is given lines of progress."""
        self.directory = directory
        self.data_dir = data_dir
        self.environment = environment
        self.say = say
        self.config = load_cli_config(directory, environment)
        self.warnings = list(self.config.warnings)

    @cached_property
    def web(self) -> "Web":
        """Made on first use, inside `run_all`, since the HTTP client is slow to import."""
        from berm.install.web import Web

        return Web(self.config, self.directory, self.environment, self.say)

    def run_all(self, jobs: Iterable[Awaitable[None]]) -> None:
        """Runs the jobs side by side, each to its end, and raises all of their errors together."""
        problems: list[Diagnostic] = []

        async def attempt(job: Awaitable[None]) -> None:
            try:
                await job
            except BermError as problem:
                problems.extend(problem.diagnostics)

        async def run() -> None:
            try:
                await asyncio.gather(*map(attempt, jobs))
            finally:
                if web := self.__dict__.pop("web", None):
                    await web.close()

        asyncio.run(run())
        raise_errors(sorted(problems, key=str))


@contextmanager
def about(subject: str, range: Range | None = None) -> Iterator[None]:
    """Says in each error what was being fetched."""
    try:
        with reporting("File access failed"):
            yield
    except BermError as problem:
        named = (structs.replace(each, detail=f"{subject}: {each.detail}").at(range) for each in problem.diagnostics)
        raise BermError(*named) from None


def shared(tasks: dict[str, "asyncio.Future[T]"], key: str, start: Callable[[], Awaitable[T]]) -> Awaitable[T]:
    """Does a piece of work once, however many jobs wait for it."""
    if key not in tasks:
        tasks[key] = asyncio.ensure_future(start())
    return tasks[key]
