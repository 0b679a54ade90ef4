"""What the commands that edit the state share."""

from typing import TYPE_CHECKING

from berm.cli.flags import BACKUP, LOCKING, STATE, STATE_OUT, VARIABLES, Flag
from berm.cli.invocation import Invocation

if TYPE_CHECKING:
    from berm.state.model import State

IGNORE_REMOTE_VERSION = Flag("ignore-remote-version", "For the remote and cloud backends, which berm does not have.")
EDITING = (*LOCKING, *VARIABLES, IGNORE_REMOTE_VERSION)
STATE_FILES = (STATE, STATE_OUT, BACKUP)
DATED_BACKUP = Flag("backup", "Keep the old state here, instead of beside it under a dated name.", "PATH", None)
DRY_RUN = Flag("dry-run", "Only say what would be done.")


def offered_state(invocation: Invocation, name: str) -> "State":
    """From a file, or from standard input for "-"."""
    from berm.api.surgery import read_offered
    from berm.state.files import reporting

    with reporting("Failed to load state"):
        document = invocation.read_input() if name == "-" else (invocation.directory / name).read_bytes()
    return read_offered(invocation.open_workspace(state=None), document, "The input" if name == "-" else name)
