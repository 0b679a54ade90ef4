import math
import re
import shlex
import threading
from collections.abc import Mapping
from contextlib import suppress

from berm.cli.flags import Flag
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import failure
from berm.sandbox import QUIRKS, Sandbox, SandboxError
from berm.state.layout import SANDBOX_FOLDER


def _amount(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise ValueError("it must be a number, zero or more")


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 65536):
        raise ValueError("it must be a number from 0 to 65535")
    return int(text)


def _exports(login: Mapping[str, str], inherited: Mapping[str, str]) -> str:
    """Another cloud's variables are emptied: OS_CLOUD would send clients there, and the rest would spoil the login."""
    others = [name for name in inherited if re.fullmatch("OS_[A-Z0-9_]+", name)]
    variables = {**login, **{name: "" for name in ("OS_CLOUD", *others) if name not in login}}
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    arguments.expect(0, 0)
    folder = invocation.directory / arguments["dir"]
    options = {"latency": arguments["latency"] / 1000, "build_time": arguments["build-time"]}
    try:
        with Sandbox(folder, port=arguments["port"], quirks=arguments.all("quirk"), **options) as sandbox:
            invocation.print(_exports(sandbox.environment(), invocation.process.environment), end="")
            invocation.process.stdout.flush()
            threading.Event().wait()
    except SandboxError as problem:
        raise failure("The sandbox cannot start", str(problem)) from None
    except KeyboardInterrupt:
        pass
    return 0


COMMAND = Command(
    run,
    "[options]",
    "Serves the sandbox cloud on loopback until interrupted. Once it is ready, prints the variables that log in to it.",
    (
        Flag("port", "Listen on this port. By default a free one is picked.", "N", 0, _port),
        Flag("dir", "Keep the cloud's data in this folder.", "DIR", f"{SANDBOX_FOLDER}/served"),
        Flag("latency", "Delay each reply by this many milliseconds.", "MS", 0.0, _amount),
        Flag("build-time", "Take this many seconds to build or change a server or volume.", "S", 0.0, _amount),
        Flag("quirk", f"Play an awkward cloud. Repeatable. One of: {', '.join(QUIRKS)}.", "NAME"),
    ),
)
