from berm.api.surgery import forget
from berm.cli.editing import DATED_BACKUP, DRY_RUN, EDITING
from berm.cli.flags import STATE
from berm.cli.invocation import Command, Invocation
from berm.config import parse_target


def run(invocation: Invocation) -> int:
    targets = [parse_target(text) for text in invocation.arguments.expect(1, None)]
    dry_run = invocation.arguments["dry-run"]
    addresses = forget(invocation.open_workspace(dated_backups=True), targets, dry_run=dry_run)
    lines = [f"{'Would remove' if dry_run else 'Removed'} {address}" for address in addresses]
    if not dry_run:
        lines.append(f"Successfully removed {len(addresses)} resource instance(s).")
    invocation.print("\n".join(lines) or "Would have removed nothing.")
    return 0


COMMAND = Command(
    run,
    "[options] ADDRESS...",
    "Forgets instances, resources or whole modules. Their objects stay in the cloud.",
    (DRY_RUN, *EDITING, STATE, DATED_BACKUP),
)
