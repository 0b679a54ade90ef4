from berm.addresses import Target
from berm.api.surgery import replace_provider
from berm.cli.editing import DATED_BACKUP, EDITING
from berm.cli.flags import STATE, Flag
from berm.cli.invocation import Command, Invocation
from berm.config import parse_provider_source
from berm.diagnostics import failure


def run(invocation: Invocation) -> int:
    old, new = map(parse_provider_source, invocation.arguments.expect(2, 2))

    def approve(resources: list[Target]) -> bool:
        invocation.print(
            f"berm will perform the following actions:\n\n  ~ Updating provider:\n    - {old}\n    + {new}\n"
        )
        invocation.print(f"Changing {len(resources)} resources:\n\n" + "".join(f"  {each}\n" for each in resources))
        if invocation.arguments["auto-approve"]:
            return True
        answer = invocation.ask("Do you want to make these changes?\n  Only 'yes' will be accepted to continue.")
        if answer is None:
            raise failure("Approval is required", "There is no input to ask it from. Pass -auto-approve.")
        return answer.strip() == "yes"

    changed = replace_provider(invocation.open_workspace(dated_backups=True), old, new, approve)
    if changed:
        invocation.print(f"Successfully replaced provider for {len(changed)} resources.")
    else:
        invocation.print("Cancelled replacing providers." if changed is None else "No matching resources found.")
    return 0


COMMAND = Command(
    run,
    "[options] FROM TO",
    "Hands the resources of one provider to another, such as a fork, after asking.",
    (Flag("auto-approve", "Do not ask."), *EDITING, STATE, DATED_BACKUP),
)
