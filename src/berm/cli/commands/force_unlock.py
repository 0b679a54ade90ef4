from berm.cli.flags import VARIABLES, Flag
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    (id,) = invocation.arguments.expect(1, 1)
    workspace = invocation.workspace
    store = workspace.stores.selected()
    question = (
        f"Do you really want to force-unlock {store.storage.name}?\n"
        "  If the run that holds the lock is alive, it can no longer save. Only 'yes' will be accepted to confirm."
    )
    if not (store.storage.path or invocation.arguments["force"] or (invocation.ask(question) or "").strip() == "yes"):
        invocation.print("force-unlock cancelled.")
        return 1
    invocation.reporter.diagnostics(store.force_unlock(id))
    invocation.print(invocation.style.paint("The state has been successfully unlocked!", "bold", "green"))
    return 0


COMMAND = Command(
    run,
    "[options] LOCK_ID",
    "Releases a lock that has outlived its run. A local state's lock never does, so for one this only explains.",
    (Flag("force", "Do not ask for confirmation."), *VARIABLES),
)
