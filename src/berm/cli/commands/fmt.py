from berm.api.formatter import Formatted, find_files, format_bytes, format_file, unified_diff, write_back
from berm.cli.flags import Flag
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import BermError, Diagnostic


def run(invocation: Invocation) -> int:
    arguments, directory = invocation.arguments, invocation.directory
    problems: list[Diagnostic] = []
    differs = False
    names: list[str] = []
    piped = arguments.positional[:1] == ["-"]
    for target in () if piped else arguments.positional or ["."]:
        try:
            names += find_files(directory, target, arguments["recursive"])
        except BermError as problem:
            problems += problem.diagnostics
    for name in ["<stdin>"] if piped else names:
        try:
            formatted = format_bytes(invocation.read_input(), name) if piped else format_file(directory, name)
            differs |= formatted.differs
            _deliver(invocation, formatted, piped)
        except BermError as problem:
            problems += problem.diagnostics
    if problems:
        invocation.reporter.diagnostics(problems)
        return 2
    return 3 if differs and arguments["check"] else 0


def _deliver(invocation: Invocation, formatted: Formatted, piped: bool) -> None:
    check, diff = invocation.arguments["check"], invocation.arguments["diff"]
    listing, writing = (invocation.arguments[flag] and not piped for flag in ("list", "write"))
    if not (check or listing or writing or diff):
        invocation.print(formatted.new.decode(), end="")
    if not formatted.differs:
        return
    if listing:
        invocation.print(formatted.name)
    if writing and not check:
        write_back(invocation.directory, formatted)
    if diff and (listing or not check):
        invocation.print(unified_diff(formatted), end="")


COMMAND = Command(
    run,
    "[options] [TARGET...]",
    "Rewrites .tf, .tofu, .tfvars and test files in the standard style. A target is a file or a folder, this one by\n"
    'default, or "-" for standard input.',
    (
        Flag("check", "Write nothing, and exit with 3 if a file would change."),
        Flag("diff", "Show the changes."),
        Flag("recursive", "Cover the folders inside too."),
        Flag("list", "Do not print the names of the files that differ.", default=True),
        Flag("write", "Leave the files as they are.", default=True),
    ),
)
