from berm.api.importing import import_instance
from berm.cli.editing import EDITING, STATE_FILES
from berm.cli.flags import INPUT, MESSAGES, PARALLELISM, Flag
from berm.cli.invocation import Command, Invocation
from berm.config import parse_instance_address


def run(invocation: Invocation) -> int:
    text, id = invocation.arguments.expect(2, 2)
    address = parse_instance_address(text)
    with invocation.session("import") as session:
        warnings = import_instance(session, address, id, invocation.arguments["config"])
    invocation.print(f"\n{invocation.style.paint('Import successful!', 'green')}\n")
    invocation.print(f'berm now manages {address}. "berm plan" shows where it differs from its configuration.')
    invocation.reporter.diagnostics(warnings)
    return 0


COMMAND = Command(
    run,
    "[options] ADDRESS ID",
    "Brings an existing object into the state, under a resource block that is written already. The cloud is only read.",
    (
        Flag("config", "Read the configuration from this folder.", "DIR", "."),
        INPUT,
        PARALLELISM,
        *EDITING,
        *STATE_FILES,
        *MESSAGES,
    ),
)
