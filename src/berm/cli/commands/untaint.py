from berm.cli.commands import taint
from berm.cli.invocation import Command

COMMAND = Command(
    lambda invocation: taint.run(invocation, tainted=False),
    "[options] ADDRESS",
    "Takes the taint off a resource instance, so that the next apply keeps it.",
    taint.FLAGS,
)
