from berm.api.surgery import push
from berm.cli.editing import EDITING, offered_state
from berm.cli.flags import Flag
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    state = offered_state(invocation, invocation.arguments.expect(1, 1)[0])
    push(invocation.workspace, state, force=invocation.arguments["force"])
    return 0


COMMAND = Command(
    run,
    "[options] PATH",
    'Replaces the state with a file, or with standard input for "-". It must be a later version of the same state.',
    (Flag("force", "Push it whatever its lineage and serial."), *EDITING),
)
