"""Where the local backend keeps the state of each workspace."""

import re
from pathlib import Path

from msgspec import Struct

from berm.diagnostics import BermError, Range, failure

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


def unsupported_backend(type: str, range: Range | None) -> BermError:
    return failure(
        "Unsupported backend",
        f'berm keeps state in local files, and cannot use the "{type}" backend. To move a state here, remove the '
        'backend block and run "tofu init -migrate-state".',
        range,
    )
