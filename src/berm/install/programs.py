"""Runs git and credentials helpers, never through a shell."""

import asyncio
from collections.abc import Mapping, Sequence
from subprocess import DEVNULL, PIPE

from berm.config.module_addresses import without_secrets
from berm.diagnostics import failure


async def run_program(words: Sequence[str], environment: Mapping[str, str], name: str) -> bytes:
    """Returns its output. Errors call it `name`."""
    try:
        process = await asyncio.create_subprocess_exec(*words, env=environment, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    except (OSError, ValueError) as problem:
        cause = problem.strerror if isinstance(problem, OSError) else problem
        raise failure(f"Cannot run {name}", f"{words[0]} does not start: {cause}.") from None
    try:
        output, errors = await process.communicate()
    finally:
        if process.returncode is None:
            process.terminate()
    if process.returncode:
        said = without_secrets(errors.decode(errors="replace").strip())[-2000:]
        raise failure(f"Failed to run {name}", f"{name} exited with {process.returncode}.\n\n{said}")
    return output
