from berm.api.named_states import NamedStates
from berm.cli.editing import offered_state
from berm.cli.flags import LOCKING, VARIABLES, Flag
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    (name,) = invocation.arguments.expect(1, 1)
    file = invocation.arguments.get("state")
    state = offered_state(invocation, file) if file else None
    NamedStates(invocation.open_workspace(state=None)).create(name, state)
    invocation.print(invocation.style.paint(f'Created and switched to workspace "{name}"!', "bold", "green"))
    return 0


COMMAND = Command(
    run,
    "[options] NAME",
    "Makes a workspace, which has a state of its own, and selects it.",
    (Flag("state", "Start it with a copy of this state file.", "PATH", None), *LOCKING, *VARIABLES),
)
