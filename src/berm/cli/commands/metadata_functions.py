from berm.cli.flags import ONLY_JSON, UsageError
from berm.cli.invocation import Command, Invocation
from berm.views.signatures import functions_json


def run(invocation: Invocation) -> int:
    invocation.arguments.expect(0, 0)
    if not invocation.arguments["json"]:
        raise UsageError("This command needs -json.")
    invocation.print_json(functions_json())
    return 0


COMMAND = Command(run, "-json", "Prints the signatures of the built-in functions.", (ONLY_JSON,))
