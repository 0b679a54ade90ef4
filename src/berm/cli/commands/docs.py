from berm.api.reference import references, type_homes
from berm.cli.invocation import Command, Invocation
from berm.views.reference import reference_text, types_text


def run(invocation: Invocation) -> int:
    if names := invocation.arguments.expect(0, 1):
        invocation.print("\n\n\n".join(map(reference_text, references(names[0]))))
    else:
        invocation.print(types_text(type_homes()))
    return 0


COMMAND = Command(
    run,
    "[TYPE]",
    "Prints the reference of a resource type and of its data source, or with data.TYPE of the latter alone.\n"
    "Without a type, lists them all, and says which go to the Go plugin.",
)
