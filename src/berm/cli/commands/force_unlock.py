from berm.cli.flags import VARIABLES, Flag
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    (id,) = invocation.arguments.expect(1, 1)
    workspace = invocation.workspace
    workspace.store(workspace.root_module()).force_unlock(id)


COMMAND = Command(
    run,
    "[options] LOCK_ID",
    "For a lock that has outlived its run. A local state's lock never does, so for one this only explains and fails.",
    (Flag("force", "Do not ask for confirmation."), *VARIABLES),
)
