from berm.api.preparation import prepare
from berm.cli.editing import IGNORE_REMOTE_VERSION
from berm.cli.flags import INPUT, LOCKING, MESSAGES, TEST_DIRECTORY, VARIABLES, Flag
from berm.cli.installing import progress_of
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    arguments.expect(0, 0)
    invocation.stream_json_if_asked()

    def confirm(question: str) -> bool:
        answer = invocation.interactive and invocation.ask(f"{question}\n  Only 'yes' will be accepted to confirm.")
        return str(answer).strip() == "yes"

    prepared = prepare(
        invocation.workspace,
        say=progress_of(invocation),
        from_module=arguments["from-module"],
        get=arguments["get"],
        test_directory=arguments["test-directory"],
        upgrade=arguments["upgrade"],
        plugin_dirs=arguments.all("plugin-dir"),
        readonly_locks=arguments["lockfile"] == "readonly",
        backend=arguments["backend"],
        backend_config=arguments.all("backend-config"),
        migrate=arguments["migrate-state"],
        force_copy=arguments["force-copy"],
        confirm=confirm,
        reconfigure=arguments["reconfigure"],
    )
    invocation.reporter.diagnostics(prepared.warnings)
    say = invocation.reporter.message
    if prepared.empty:
        say("berm initialized in an empty directory! Write a .tf file to begin.")
        return 0
    say("berm has been successfully initialized!")
    return 0


def _lock_mode(text: str) -> str:
    if text not in ("", "readonly"):
        raise ValueError('the only mode is "readonly"')
    return text


COMMAND = Command(
    run,
    "[options]",
    "Downloads the modules and plugins that the configuration needs, and sets up the backend. Built-in providers and\n"
    "local modules need no download.",
    (
        Flag("backend", "Leave the backend alone.", default=True),
        Flag("backend-config", "Give a backend setting, or a file of them. Repeatable.", "NAME=VALUE|PATH"),
        Flag("migrate-state", "After a change of backend, copy the state to its new place."),
        Flag("force-copy", "Like -migrate-state, but also overwrite another state at the new place."),
        Flag("reconfigure", "After a change of backend, leave the state where it is."),
        Flag("get", "Download no modules.", default=True),
        Flag("upgrade", "Download the newest allowed versions."),
        Flag("lockfile", 'With "readonly", leave the dependency lock file alone.', "MODE", "", _lock_mode),
        Flag("plugin-dir", "Take plugins only from this folder. Repeatable.", "DIR"),
        Flag("from-module", "First copy this module into the empty folder.", "SOURCE", ""),
        TEST_DIRECTORY,
        Flag("json", "Print a stream of JSON events."),
        IGNORE_REMOTE_VERSION,
        INPUT,
        *LOCKING,
        *VARIABLES,
        *MESSAGES,
    ),
)
