from berm.cli.commands import apply
from berm.cli.invocation import Command
from berm.cli.planning import DESTROY

COMMAND = Command(
    lambda invocation: apply.run(invocation, "destroy"),
    "[options]",
    "Destroys all that the state holds, after asking. The same as apply -destroy.",
    [flag for flag in apply.FLAGS if flag is not DESTROY],
)
