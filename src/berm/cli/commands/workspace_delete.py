from berm.api.named_states import NamedStates
from berm.cli.flags import LOCKING, VARIABLES, Flag
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import warning


def run(invocation: Invocation) -> int:
    (name,) = invocation.arguments.expect(1, 1)
    abandoned = NamedStates(invocation.workspace).delete(name, force=invocation.arguments["force"])
    invocation.print(invocation.style.paint(f'Deleted workspace "{name}"!', "green"))
    if abandoned:
        detail = "These are still in the cloud, and nothing manages them:" + "".join(f"\n  - {s}" for s in abandoned)
        invocation.reporter.diagnostics([warning("The workspace was not empty", detail)])
    return 0


COMMAND = Command(
    run,
    "[options] NAME",
    "Deletes a workspace and its state. It must manage nothing, and not be the selected one.",
    (Flag("force", "Delete it even if it manages objects. They stay in the cloud."), *LOCKING, *VARIABLES),
)
