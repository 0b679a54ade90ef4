from berm.api.versions import list_versions
from berm.cli.flags import STATE, VARIABLES, Flag
from berm.cli.invocation import Command, Invocation

_COLUMNS = ("serial", "objects", "replaced", "by", "operation")


def run(invocation: Invocation) -> int:
    invocation.arguments.expect(0, 0)
    versions = list_versions(invocation.workspace)
    if invocation.arguments["json"]:
        invocation.print_json([{name: getattr(each, name) for name in (*_COLUMNS, "lineage")} for each in versions], 2)
        return 0
    if not versions:
        invocation.print("No state.")
        return 0
    rows = [[str(getattr(each, name)).removeprefix("OperationType").lower() for name in _COLUMNS] for each in versions]
    for row, version in zip(rows, versions, strict=True):
        row[2:4] = version.replaced, version.by
    rows[0][2] = rows[0][2] or "(current)"
    rows.insert(0, [name.upper() for name in _COLUMNS])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        invocation.print("  ".join(map(str.ljust, row, widths)).rstrip())
    return 0


COMMAND = Command(
    run,
    "[options]",
    "Lists the versions of the state that are kept, the newest first, with the run that replaced each.",
    (Flag("json", "Print JSON."), STATE, *VARIABLES),
)
