from berm.api.preparation import prepare
from berm.cli.flags import INPUT, LOCKING, MESSAGES, VARIABLES, Flag
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    arguments.expect(0, 0)
    invocation.stream_json_if_asked()
    migrate = arguments["migrate-state"] or arguments["force-copy"]
    prepared = prepare(
        invocation.workspace,
        backend=arguments["backend"],
        backend_config=arguments.all("backend-config"),
        migrate=migrate,
        reconfigure=arguments["reconfigure"],
    )
    say = invocation.reporter.message
    if prepared.empty:
        say("berm initialized in an empty directory! Write a .tf file to begin.")
        return 0
    for line in prepared.notes:
        say(f"- {line}")
    invocation.reporter.diagnostics(prepared.warnings)
    say("berm has been successfully initialized!")
    return 0


COMMAND = Command(
    run,
    "[options]",
    "Checks that the modules and providers are there, and sets up the backend. Built-in providers and local modules\n"
    "need no download, so the options about downloads have nothing to act on.",
    (
        Flag("backend", "Leave the backend alone.", default=True),
        Flag("backend-config", "Give a backend setting, or a file of them. Repeatable.", "NAME=VALUE|PATH"),
        Flag("migrate-state", "After a change of backend, copy the state to its new place."),
        Flag("force-copy", "The same as -migrate-state."),
        Flag("reconfigure", "After a change of backend, leave the state where it is."),
        Flag("get", "Download no modules.", default=True),
        Flag("upgrade", "Download the newest allowed versions."),
        Flag("lockfile", 'With "readonly", leave the dependency lock file alone.', "MODE", ""),
        Flag("json", "Print a stream of JSON events."),
        INPUT,
        *LOCKING,
        *VARIABLES,
        *MESSAGES,
    ),
)
