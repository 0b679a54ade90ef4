from berm.api.dependencies import Dependencies
from berm.cli.flags import VARIABLES, Flag
from berm.cli.installing import PLATFORMS, progress_of
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    dependencies = Dependencies(invocation.workspace, progress_of(invocation))
    dependencies.lock_providers(
        arguments.expect(0, None),
        arguments.all("platform"),
        fs_mirror=arguments["fs-mirror"],
        net_mirror=arguments["net-mirror"],
    )
    invocation.reporter.diagnostics(dependencies.warnings)
    invocation.reporter.message("The lock file is up to date.")
    return 0


COMMAND = Command(
    run,
    "[options] [PROVIDER...]",
    "Adds the checksums of providers to the lock file, from their registries, whatever mirrors are configured.\n"
    "A built-in provider is locked only if it is named.",
    (
        PLATFORMS,
        Flag("fs-mirror", "Take the packages from this folder.", "DIR", ""),
        Flag("net-mirror", "Take the packages from this network mirror.", "URL", ""),
        *VARIABLES,
    ),
)
