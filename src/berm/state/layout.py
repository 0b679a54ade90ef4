"""Where the local backend keeps the state of each workspace."""

import re
from pathlib import Path

from msgspec import Struct

from berm.diagnostics import BermError, Range, failure
from berm.state.files import reporting

SANDBOX_FOLDER = ".berm-sandbox"
LOCAL_SETTINGS = ("path", "workspace_dir")


class Layout(Struct, frozen=True):
    directory: Path
    path: str = "terraform.tfstate"
    workspace_dir: str = "terraform.tfstate.d"

    def state_path(self, workspace: str) -> Path:
        if workspace == "default":
            return self.directory / self.path
        if not re.fullmatch(r"[\w.~$&+:=@-]+", workspace, re.ASCII) or workspace in (".", ".."):
            detail = f'"{workspace}" cannot name a workspace. Use characters that are safe in a URL path, and no slash.'
            raise failure("Invalid workspace name", detail)
        return self.directory / self.workspace_dir / workspace / "terraform.tfstate"

    def workspaces(self) -> list[str]:
        return ["default", *sorted(folder.name for folder in (self.directory / self.workspace_dir).glob("*/"))]

    def create(self, workspace: str) -> None:
        with reporting("Failed to create the workspace"):
            self.state_path(workspace).parent.mkdir(parents=True, exist_ok=True)

    def delete(self, workspace: str) -> None:
        """Never the default one, whose folder is the user's own."""
        from shutil import rmtree

        assert workspace != "default"
        with reporting("Failed to delete the workspace"):
            rmtree(self.state_path(workspace).parent)


def unsupported_backend(type: str, range: Range | None) -> BermError:
    return failure(
        "Unsupported backend",
        f'berm keeps state in local files, and cannot use the "{type}" backend. To move a state here, remove the '
        'backend block and run "tofu init -migrate-state".',
        range,
    )
