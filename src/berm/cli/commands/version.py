from berm.cli.flags import Flag
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import BermError
from berm.install.installed import PLATFORM
from berm.install.lock_file import read_locks
from berm.version import LANGUAGE_VERSION, __version__


def run(invocation: Invocation) -> int:
    selections = _selections(invocation)
    if invocation.arguments["json"]:
        versions = {"terraform_version": LANGUAGE_VERSION, "berm_version": __version__}
        invocation.print_json({**versions, "platform": PLATFORM, "provider_selections": selections}, indent=2)
    else:
        invocation.print(f"berm v{__version__}\non {PLATFORM}\nfollows OpenTofu v{LANGUAGE_VERSION}")
        for source, version in selections.items():
            invocation.print(f"+ provider {source} v{version}")
    return 0


def _selections(invocation: Invocation) -> dict[str, str]:
    """A damaged lock file is for other commands to report."""
    try:
        return {str(source): lock.version for source, lock in sorted(read_locks(invocation.directory).items())}
    except BermError:
        return {}


COMMAND = Command(
    run,
    "[options]",
    "Shows berm's version, and the OpenTofu release that required_version is judged against.",
    (Flag("json", "Print JSON."),),
)
