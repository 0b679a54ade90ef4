from berm.cli.flags import MESSAGES, TEST_DIRECTORY, VARIABLES, Flag
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import Diagnostic, has_errors


def run(invocation: Invocation) -> int:
    invocation.arguments.expect(0, 0)
    diagnostics = invocation.workspace.validate()
    if not invocation.arguments["no-tests"]:
        diagnostics += _test_problems(invocation)
    if invocation.arguments["json"]:
        from berm.views.diagnostics import validation_json

        invocation.print_json(validation_json(diagnostics), indent=2)
    else:
        invocation.reporter.diagnostics(diagnostics)
        if not has_errors(diagnostics):
            caveat = ", but there were some validation warnings as shown above" * bool(diagnostics)
            success = invocation.style.paint("Success!", "bold", "green")
            invocation.print(f"{success} The configuration is valid{caveat}.")
    return int(has_errors(diagnostics))


def _test_problems(invocation: Invocation) -> list[Diagnostic]:
    from berm.config.files import Files

    folder = invocation.arguments["test-directory"]
    if not Files(invocation.directory, None).test_files(folder):
        return []
    from berm.testing.suite import validate_tests

    return validate_tests(invocation.workspace, folder)


COMMAND = Command(
    run,
    "[options]",
    "Checks the configuration for any value of its variables. It reads no state and calls no cloud.",
    (
        Flag("json", "Print the result as JSON."),
        Flag("no-tests", "Do not check the test files."),
        TEST_DIRECTORY,
        *VARIABLES,
        *MESSAGES,
    ),
)
