"""`local-exec` runs a command on this machine."""

import asyncio
import os
import shutil
import signal
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from berm.diagnostics import Diagnostic, error, failure
from berm.provider.provisioner import Output
from berm.provisioners.base import CONNECTION, Local, arguments, given
from berm.provisioners.output import relay
from berm.values import BOOL, STRING, Null, Object, list_of, map_of, quote

_SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
_COMMAND = "BERM_COMMAND"


class LocalExec:
    schema = arguments(
        "command",
        command=STRING,
        interpreter=list_of(STRING),
        working_dir=STRING,
        environment=map_of(STRING),
        quiet=BOOL,
    )
    connection_schema = CONNECTION

    def __init__(self, local: Local) -> None:
        self._local = local

    def validate(self, config: Object, connection: Object | None) -> list[Diagnostic]:
        if config["command"] == "" or isinstance(config["command"], Null):
            detail = "The command must be a non-empty string."
            return [error("Invalid local-exec provisioner command", detail, path=("command",))]
        return []

    async def run(self, config: Object, connection: Object | None, output: Output, *, secret: bool) -> None:
        values = given(config)
        interpreter = [word for word in values.get("interpreter") or ("/bin/sh", "-c") if word is not None]
        words = [*interpreter, values["command"]]
        added = {name: value for name, value in values.get("environment", {}).items() if value is not None}
        directory = self._local.directory / values.get("working_dir", "")
        if values.get("quiet"):
            output("local-exec: Executing: Suppressed by quiet=true")
        else:
            output(f"Executing: [{' '.join(map(quote, words))}]")
        if secret and len(interpreter) == 2 and Path(interpreter[0]).name in _SHELLS and interpreter[1] == "-c":
            # Every user can read a process's arguments, but not its environment.
            added[_COMMAND] = values["command"]
            words = [*interpreter, f'eval "unset {_COMMAND}; ${_COMMAND}"']
        try:
            status, tail = await _execute(
                self._find(words[0]), words, directory, {**self._local.environment, **added}, output
            )
        except OSError as problem:
            cause = ": ".join(str(part) for part in (problem.filename, problem.strerror) if part)
        except ValueError as problem:  # a NUL character, or "=" in a variable's name
            cause = str(problem)
        else:
            if not status:
                return
            ending = f"exit status {status}" if status > 0 else f"signal: {signal.strsignal(-status)}".lower()
            cause = f"{ending}. Output: {tail}"
        raise failure("local-exec provisioner error", f"Error running command '{values['command']}': {cause}")

    def _find(self, program: str) -> str:
        """The run's PATH decides, not one that the block sets for the command."""
        found = program if "/" in program else shutil.which(program, path=self._local.environment.get("PATH", ""))
        if found is None:
            raise FileNotFoundError(0, "executable file not found in $PATH", program)
        return found


async def _execute(
    program: str, words: list[str], directory: Path, environment: Mapping[str, str], output: Output
) -> tuple[int, str]:
    """Ends once the command has exited and whatever it left running has closed its output too."""
    # With asyncio's own pipe, waiting for a killed command would also wait for its children.
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as pipe:
        with open(writing, "wb", buffering=0) as sink:
            process = await asyncio.create_subprocess_exec(
                *words,
                executable=program,
                cwd=directory,
                env=environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
            )
        try:
            reader = asyncio.StreamReader()
            protocol = asyncio.StreamReaderProtocol(reader)
            transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
            with closing(transport):
                tail = await relay(reader.read, output)
            return await process.wait(), tail
        except BaseException:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
            raise
