from collections import Counter

from berm.adoption.files import write_files
from berm.api.adopting import draft_adoption
from berm.cli.flags import INPUT, MESSAGES, VARIABLES, Flag
from berm.cli.invocation import Command, Invocation
from berm.provider.discovery import Selection


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    arguments.expect(0, 0)
    selection = Selection(*map(arguments.all, ("type", "name", "tag")))
    with invocation.session() as session:
        adoption = draft_adoption(session, selection, arguments["provider"])
    if arguments["dry-run"]:
        invocation.print("\n".join(f"# {name}\n\n{text}" for name, text in adoption.files.items()), end="")
    else:
        write_files(invocation.directory, adoption.files)
    invocation.reporter.diagnostics(adoption.warnings)
    managed = f" Managed already: {adoption.managed}." * bool(adoption.managed)
    if not adoption.files:
        filtered = bool(selection.types or selection.names or selection.tags)
        invocation.print(f"There is nothing to adopt{' that passes the filters' * filtered}.{managed}")
    elif not arguments["dry-run"]:
        for type, count in Counter(adoption.types).items():
            invocation.print(f"{count:>6}  {type}")
        total = f"{len(adoption.types)} object{'s' * (len(adoption.types) != 1)}"
        invocation.print(f"\nWrote {total} to {', '.join(sorted(adoption.files))}.{managed}")
        berm = "berm -sandbox" if invocation.sandbox else "berm"
        invocation.print(
            f'The cloud and the state are unchanged. "{berm} plan" shows the imports, and apply makes them.'
        )
    return 0


COMMAND = Command(
    run,
    "[options]",
    "Writes resource and import blocks for what the OpenStack project already has. The cloud is only read.",
    (
        Flag("type", "Only this type of resource; * stands for any text. Repeatable.", "TYPE"),
        Flag("name", "Only objects of this name, and their parts; * stands for any text. Repeatable.", "NAME"),
        Flag("tag", "Only objects with this tag, and their parts. Repeat it to require several.", "TAG"),
        Flag("provider", "Use this provider block, such as openstack.east.", "NAME", ""),
        Flag("dry-run", "Print the files instead of writing them."),
        INPUT,
        *VARIABLES,
        *MESSAGES,
    ),
)
