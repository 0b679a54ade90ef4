from berm.api.named_states import NamedStates
from berm.cli.flags import VARIABLES
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    invocation.arguments.expect(0, 0)
    states, selected = NamedStates(invocation.workspace), invocation.workspace.name
    invocation.print("".join(f"{'*' if name == selected else ' '} {name}\n" for name in states.names()))
    if states.override:
        invocation.process.stderr.write(f'TF_WORKSPACE selects "{states.override}".\n')
    return 0


COMMAND = Command(run, "[options]", "Lists the workspaces, with a star before the selected one.", VARIABLES)
