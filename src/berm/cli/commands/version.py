import os

from berm.cli.flags import Flag
from berm.cli.invocation import Command, Invocation
from berm.version import LANGUAGE_VERSION, __version__


def run(invocation: Invocation) -> int:
    system = os.uname()
    machine = {"x86_64": "amd64", "aarch64": "arm64"}.get(system.machine, system.machine)
    platform = f"{system.sysname.lower()}_{machine}"
    if invocation.arguments["json"]:
        versions = {"terraform_version": LANGUAGE_VERSION, "berm_version": __version__}
        invocation.print_json({**versions, "platform": platform, "provider_selections": {}}, indent=2)
    else:
        invocation.print(f"berm v{__version__}\non {platform}\nfollows OpenTofu v{LANGUAGE_VERSION}")
    return 0


COMMAND = Command(
    run,
    "[options]",
    "Shows berm's version, and the OpenTofu release that required_version is judged against.",
    (Flag("json", "Print JSON."),),
)
