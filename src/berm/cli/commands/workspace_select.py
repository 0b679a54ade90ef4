from berm.api.named_states import NamedStates
from berm.cli.commands import workspace_new
from berm.cli.flags import VARIABLES, Flag
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    (name,) = invocation.arguments.expect(1, 1)
    states, before = NamedStates(invocation.workspace), invocation.workspace.name
    if invocation.arguments["or-create"] and not states.override and name not in states.names():
        return workspace_new.run(invocation)
    states.select(name)
    if name != before:
        invocation.print(invocation.style.paint(f'Switched to workspace "{name}".', "green"))
    return 0


COMMAND = Command(
    run,
    "[options] NAME",
    "Selects the workspace that later commands use.",
    (Flag("or-create", "Make it if it does not exist."), *VARIABLES),
)
