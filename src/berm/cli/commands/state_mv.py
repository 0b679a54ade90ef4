from berm.api.moving import move
from berm.cli.editing import DATED_BACKUP, DRY_RUN, EDITING
from berm.cli.flags import STATE, Flag
from berm.cli.invocation import Command, Invocation
from berm.config import parse_target
from berm.values import quote


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    source, destination = map(parse_target, arguments.expect(2, 2))
    workspace, dry_run = invocation.open_workspace(dated_backups=True), arguments["dry-run"]
    moves = move(workspace, source, destination, dry_run=dry_run, backup_out=arguments["backup-out"])
    for old, new in moves:
        invocation.print(f"{'Would move' if dry_run else 'Move'} {quote(str(old))} to {quote(str(new))}")
    if not dry_run:
        invocation.print(f"Successfully moved {len(moves)} object(s).")
    return 0


COMMAND = Command(
    run,
    "[options] SOURCE DESTINATION",
    "Gives an instance, a resource or a module another address, in this state or another. The cloud is not touched.",
    (
        DRY_RUN,
        *EDITING,
        STATE,
        DATED_BACKUP,
        Flag("state-out", "Move into this state file, which need not exist yet.", "PATH", None),
        Flag("backup-out", "Like -backup, for the file that -state-out names.", "PATH", None),
    ),
)
