from berm.cli.flags import MESSAGES, TEST_DIRECTORY, VARIABLES, Flag
from berm.cli.invocation import Command, Invocation
from berm.config.inputs import automatic_files_in
from berm.testing.suite import Suite
from berm.views.json_stream import JsonReporter
from berm.views.suite import SuiteJson, SuiteText


def run(invocation: Invocation) -> int:
    arguments, folder = invocation.arguments, invocation.arguments["test-directory"]
    arguments.expect(0, 0)
    invocation.stream_json_if_asked()
    reporter = invocation.reporter
    view = (
        SuiteJson(reporter)
        if isinstance(reporter, JsonReporter)
        else SuiteText(reporter, invocation.process.stderr, invocation.style)
    )
    # As in OpenTofu, the test folder's automatic files win even over the command line.
    arguments.given += [("var-file", name) for name in automatic_files_in(invocation.directory, folder)]
    with invocation.session() as session:
        suite = Suite(session, view, folder, arguments["verbose"])
        invocation.process.interrupt = suite.interrupt
        results = suite.run(arguments.all("filter"))
    view.finished(results, suite.interrupted)
    return int(suite.interrupted or any(file.status != "pass" for file in results))


COMMAND = Command(
    run,
    "[options]",
    "Runs the *.tftest.hcl files: plans or applies the module, checks assertions, and destroys what was made.\n"
    "Unless providers are mocked or -sandbox is given, it makes real objects.",
    (
        Flag("filter", "Run only this test file. Repeatable.", "PATH"),
        TEST_DIRECTORY,
        Flag("verbose", "Show each run's plan or state."),
        Flag("json", "Print one JSON object for each event."),
        *VARIABLES,
        *MESSAGES,
    ),
)
