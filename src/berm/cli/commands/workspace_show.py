from berm.cli.flags import VARIABLES
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    invocation.arguments.expect(0, 0)
    invocation.print(invocation.workspace.name)
    return 0


COMMAND = Command(run, "", "Prints the name of the selected workspace.", VARIABLES)
