from berm.api.versions import Restoration
from berm.cli.editing import DRY_RUN
from berm.cli.flags import INPUT, LOCKING, STATE, VARIABLES, Flag, UsageError
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    (serial,) = arguments.expect(1, 1)
    if not serial.isdecimal() or len(serial) > 20:
        raise UsageError('A version is named by its serial, as "berm state history" lists it.')
    with invocation.workspace.stores.editing("state-restore") as store:
        restoration = Restoration(store, int(serial))
        for heading, slots in (
            ("These are forgotten, and stay in the cloud with nothing to manage them:", restoration.forgotten),
            ("These come back into the state:", restoration.returning),
            ("These get their earlier values in the state:", restoration.changed),
        ):
            if slots:
                invocation.print(heading + "".join(f"\n  - {slot}" for slot in slots) + "\n")
        if arguments["dry-run"]:
            return 0
        if not arguments["auto-approve"]:
            question = f"Do you want to restore serial {serial}?\n  Only 'yes' will be accepted to approve."
            if not invocation.approves(question):
                invocation.print("Restore cancelled.")
                return 1
        invocation.print(f"Restored serial {serial} as serial {restoration.carry_out()}.")
    return 0


COMMAND = Command(
    run,
    "[options] SERIAL",
    "Makes an earlier version the current state. It changes nothing in the cloud, and can itself be undone.",
    (Flag("auto-approve", "Do not ask first."), DRY_RUN, STATE, INPUT, *LOCKING, *VARIABLES),
)
