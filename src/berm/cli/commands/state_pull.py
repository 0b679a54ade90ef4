from berm.api.surgery import exists
from berm.cli.flags import VARIABLES
from berm.cli.invocation import Command, Invocation
from berm.state.document import format_state


def run(invocation: Invocation) -> int:
    invocation.arguments.expect(0, 0)
    state = invocation.workspace.state()
    if exists(state):
        invocation.print(format_state(state).decode(), end="")
    return 0


COMMAND = Command(run, "[options]", "Prints the state in format 4, sensitive values included.", VARIABLES)
