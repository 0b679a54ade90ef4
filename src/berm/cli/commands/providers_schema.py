from berm.api.inventory import provider_schemas
from berm.cli.flags import ONLY_JSON, VARIABLES, UsageError
from berm.cli.invocation import Command, Invocation
from berm.views.providers import schemas_json


def run(invocation: Invocation) -> int:
    invocation.arguments.expect(0, 0)
    if not invocation.arguments["json"]:
        raise UsageError("This command needs -json.")
    with invocation.session() as session:
        invocation.print_json(schemas_json(provider_schemas(session)))
    return 0


COMMAND = Command(
    run,
    "[options] -json",
    "Prints the schemas of the providers that the configuration and the state use.",
    (ONLY_JSON, *VARIABLES),
)
