from berm.api.dependencies import Dependencies
from berm.cli.flags import MESSAGES, TEST_DIRECTORY, VARIABLES, Flag
from berm.cli.installing import progress_of
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    arguments.expect(0, 0)
    invocation.stream_json_if_asked()
    dependencies = Dependencies(invocation.workspace, progress_of(invocation))
    dependencies.get_modules(upgrade=arguments["update"], test_directory=arguments["test-directory"])
    invocation.reporter.diagnostics(dependencies.warnings)
    return 0


COMMAND = Command(
    run,
    "[options]",
    "Downloads the modules that the configuration calls, as init does, and nothing else.",
    (
        Flag("update", "Download the newest allowed versions again."),
        Flag("json", "Print a stream of JSON events."),
        TEST_DIRECTORY,
        *VARIABLES,
        *MESSAGES,
    ),
)
