"""The `berm_sandbox` fixture. pytest loads this file in every project that has berm installed, so it imports little."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from berm.api.stores import StrPath
    from berm.api.workspace import Workspace
    from berm.sandbox import Sandbox


class SandboxFixture:
    def __init__(self, cloud: "Sandbox", folder: Path) -> None:
        self._cloud = cloud
        self._folder = folder
        self._states: dict[Path, Path] = {}

    def workspace(self, directory: "StrPath", **options: Any) -> "Workspace":
        """Takes the options of `Workspace`. Each folder has a state of its own, which lasts for the test."""
        from berm.api.workspace import Workspace

        state = self._states.setdefault(Path(directory).resolve(), self._folder / str(len(self._states)))
        return Workspace(directory, sandbox=True, sandbox_cloud=self._cloud, sandbox_dir=state, **options)

    def environment(self) -> dict[str, str]:
        """The variables that log another client in."""
        return self._cloud.environment()


@pytest.fixture
def berm_sandbox(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SandboxFixture]:
    """A freshly seeded cloud for this test alone."""
    from berm.sandbox import Sandbox

    folder = tmp_path_factory.mktemp("berm-sandbox")
    with Sandbox(folder / "cloud") as cloud:
        yield SandboxFixture(cloud, folder)
