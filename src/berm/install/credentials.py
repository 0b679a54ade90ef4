"""The Authorization header for a host."""

import netrc
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

import msgspec

from berm.diagnostics import failure
from berm.install.cli_config import CliConfig
from berm.install.installed import PLATFORM
from berm.install.programs import run_program
from berm.paths import home_folder


class _HelperReply(msgspec.Struct):
    token: str = ""


async def bearer(host: str, config: CliConfig, environment: Mapping[str, str]) -> str:
    """For a registry or a mirror. Empty if the user has no token for it."""
    token = config.tokens.get(host, "")
    if not token and config.helper:
        name, arguments = config.helper
        program = _find_helper(name, environment)
        output = await run_program([str(program), *arguments, "get", host], environment, program.name)
        try:
            token = msgspec.json.decode(output, type=_HelperReply).token
        except ValueError:
            raise failure("Credentials helper failed", f"{program} did not print a JSON object.") from None
    return token and f"Bearer {token.strip()}"


def _find_helper(name: str, environment: Mapping[str, str]) -> Path:
    plugins = home_folder(environment) / ".terraform.d/plugins"
    for folder in (plugins, plugins / PLATFORM):
        for path in sorted(folder.glob("terraform-credentials-*"), reverse=True):
            if path.name.partition("_v")[0] == f"terraform-credentials-{name}":
                return path
    raise failure("Credentials helper not found", f"There is no terraform-credentials-{name} in {plugins}.")


def from_netrc(hostname: str, environment: Mapping[str, str]) -> str:
    """For a module's archive."""
    path = Path(environment.get("NETRC") or home_folder(environment) / ".netrc")
    try:
        entry = netrc.netrc(path).authenticators(hostname) if path.is_file() else None
    except netrc.NetrcParseError as problem:
        raise failure("Invalid netrc file", f"{path} has a mistake near line {problem.lineno}.") from None
    return f"Basic {b64encode(f'{entry[0]}:{entry[2]}'.encode()).decode()}" if entry else ""
