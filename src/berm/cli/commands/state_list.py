from berm.api.surgery import list_instances, required
from berm.cli.flags import STATE, VARIABLES, Flag
from berm.cli.invocation import Command, Invocation
from berm.config import parse_target


def run(invocation: Invocation) -> int:
    targets = [parse_target(text) for text in invocation.arguments.expect(0, None)]
    addresses = list_instances(required(invocation.workspace.state()), targets, invocation.arguments["id"])
    invocation.print("".join(f"{address}\n" for address in addresses), end="")
    return 0


COMMAND = Command(
    run,
    "[options] [ADDRESS...]",
    "Lists the resource instances in the state, or those under the given addresses.",
    (Flag("id", "List only those with this ID.", "ID", None), STATE, *VARIABLES),
)
