from berm.api.inventory import requirements, stored_providers
from berm.cli.flags import TEST_DIRECTORY, VARIABLES
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import failure
from berm.testing.suite import load_tests
from berm.views.providers import format_requirements


def run(invocation: Invocation) -> int:
    (folder,) = invocation.arguments.expect(0, 1) or ["."]
    workspace = invocation.workspace
    config = workspace.load(folder)
    if not config.sources:
        raise failure("No configuration files", f"There is no .tf file in {invocation.directory / folder}.")
    suite = load_tests(workspace, invocation.arguments["test-directory"])[0] if folder == "." else []
    stored = stored_providers(workspace.stores.store(config.root.module).read())
    invocation.print(format_requirements(requirements(config.root, suite), stored), end="")
    return 0


COMMAND = Command(
    run,
    "[options] [DIR]",
    "Shows which providers each module needs, and which the state does.",
    (TEST_DIRECTORY, *VARIABLES),
)
