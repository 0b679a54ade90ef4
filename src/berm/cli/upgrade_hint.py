"""After a failed command: says so if `berm upgrade` would mend a file that had an error."""

from contextlib import suppress

from berm.cli.invocation import Invocation
from berm.diagnostics import BermError, Diagnostic


def suggest_upgrade(invocation: Invocation, errors: list[Diagnostic]) -> None:
    # An error with an address is about one object in a run, not about how a file is written.
    faulty = {each.range.source.filename for each in errors if each.range and not each.address}
    if not faulty:
        return
    from berm.api.upgrade import propose_upgrade

    with suppress(BermError, RecursionError):
        rewritten = {rewrite.filename for rewrite in propose_upgrade(invocation.workspace).rewrites}
        if found := sorted(faulty & rewritten):
            advice = 'Run "berm upgrade" to rewrite it; that shows the changes and asks first.'
            invocation.process.stderr.write(f"\n{found[0]} is written for Terraform 0.11. {advice}\n")
