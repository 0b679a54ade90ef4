from berm.api.dependencies import Dependencies
from berm.cli.flags import VARIABLES
from berm.cli.installing import PLATFORMS, progress_of
from berm.cli.invocation import Command, Invocation


def run(invocation: Invocation) -> int:
    (folder,) = invocation.arguments.expect(1, 1)
    dependencies = Dependencies(invocation.workspace, progress_of(invocation))
    dependencies.mirror_providers(folder, invocation.arguments.all("platform"))
    invocation.reporter.diagnostics(dependencies.warnings)
    return 0


COMMAND = Command(
    run,
    "[options] DIR",
    "Copies the plugins that the configuration needs from their registries into a folder, which can then serve as a\n"
    "filesystem mirror, or as a network mirror behind a web server.",
    (PLATFORMS, *VARIABLES),
)
