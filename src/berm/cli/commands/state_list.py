from berm.cli.flags import STATE, VARIABLES, Flag
from berm.cli.invocation import Command, Invocation
from berm.config import parse_target
from berm.diagnostics import failure


def run(invocation: Invocation) -> int:
    targets = [parse_target(text) for text in invocation.arguments.expect(0, None)]
    state = invocation.workspace.state()
    if not state.lineage and not state.objects:
        raise failure("No state file was found!", "Nothing has been applied here yet.")
    slots = state.slots()
    for target in targets:
        if not any(target.contains(slot.address) for slot in slots):
            kind = "module" if target.resource is None else "resource" if target.key is None else "resource instance"
            raise failure(f"Unknown {kind}", f"The state has no {target}.")
    id = invocation.arguments["id"]
    addresses = dict.fromkeys(
        slot.address
        for slot in slots
        if (not targets or any(target.contains(slot.address) for target in targets))
        and (not id or state.objects[slot].attributes.get("id") == id)
    )
    invocation.print("".join(f"{address}\n" for address in addresses), end="")
    return 0


COMMAND = Command(
    run,
    "[options] [ADDRESS...]",
    "Lists the resource instances in the state, or those under the given addresses.",
    (Flag("id", "List only those with this ID.", "ID", None), STATE, *VARIABLES),
)
