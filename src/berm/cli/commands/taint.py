from berm.api.surgery import set_tainted
from berm.cli.editing import EDITING, STATE_FILES
from berm.cli.flags import Flag
from berm.cli.invocation import Command, Invocation
from berm.config import parse_instance_address
from berm.diagnostics import warning

FLAGS = (Flag("allow-missing", "Succeed even if the state has no such instance."), *EDITING, *STATE_FILES)


def run(invocation: Invocation, tainted: bool = True) -> int:
    address = parse_instance_address(invocation.arguments.expect(1, 1)[0])
    if set_tainted(invocation.workspace, address, tainted, allow_missing=invocation.arguments["allow-missing"]):
        outcome = "marked as tainted" if tainted else "successfully untainted"
        invocation.print(f"Resource instance {address} has been {outcome}.")
    else:
        detail = f"The state has no {address}, which -allow-missing permits."
        invocation.reporter.diagnostics([warning("No such resource instance", detail)])
    return 0


COMMAND = Command(run, "[options] ADDRESS", "Marks a resource instance, so that the next apply replaces it.", FLAGS)
