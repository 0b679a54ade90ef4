import os
import re
from collections.abc import Iterator
from difflib import unified_diff

from berm.api.upgrade import propose_upgrade
from berm.cli.flags import INPUT, Flag
from berm.cli.invocation import Command, Invocation
from berm.upgrade import Rewrite, write

# A file of variables may hold secrets, so its lines are shown only this far.
_BEFORE_VALUE = re.compile(r'\s*"?[\w.-]+"?(?: +=(?: *[{[])?| *\{)')
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    arguments.expect(0, 0)
    proposal = propose_upgrade(invocation.workspace, arguments.all("var-file"))
    for rewrite in proposal.rewrites:
        for line in _diff(rewrite):
            invocation.print(invocation.style.paint(line, _COLOURS[line[0]]) if line[0] in _COLOURS else line)
    if proposal.questions:
        invocation.print("\nLeft for you to decide (lines as they are before the upgrade):")
    for question in proposal.questions:
        place = f"{question.range.source.filename}:{question.range.line}: " if question.range else ""
        invocation.print(f"  {place}{question.summary}. {question.detail}")
    if not proposal.rewrites:
        invocation.print("Nothing to upgrade.")
        return 0
    files = f"{len(proposal.rewrites)} file{'s' * (len(proposal.rewrites) > 1)}"
    if not arguments["auto-approve"]:
        prompt = f"\nDo you want to rewrite {files} as shown above?\n  Only 'yes' will be accepted to approve."
        if not invocation.approves(prompt):
            invocation.print("Upgrade cancelled.")
            return 1
    backups = ", ".join(os.path.relpath(backup, invocation.directory.resolve()) for backup in write(proposal))
    invocation.print(f"\nUpgraded {files}. The old text is in {backups}.")
    invocation.print('Next, run "berm validate", and read the plan before you apply it.')
    return 0


def _diff(rewrite: Rewrite) -> Iterator[str]:
    before, after = (text.removesuffix("\n").split("\n") for text in (rewrite.before, rewrite.after))
    lines = unified_diff(
        before, after, rewrite.filename, rewrite.filename, n=0 if rewrite.is_values else 3, lineterm=""
    )
    for number, line in enumerate(lines):
        if rewrite.is_values and number > 1 and line[0] != "@":
            start = _BEFORE_VALUE.match(line, 1)
            shown = line[: start.end() if start else 1]
            line = shown + " ..." * bool(line.removeprefix(shown).strip())
        yield line


COMMAND = Command(
    run,
    "[options]",
    "Rewrites a configuration for Terraform 0.11, its local modules and its .tfvars files in today's language.\n"
    "It shows the changes and asks first. It reads no state and calls no cloud.",
    (
        Flag("auto-approve", "Do not ask before writing."),
        Flag("var-file", "Also upgrade this file of variables. Repeatable.", "PATH"),
        INPUT,
    ),
)
