"""The addresses, outputs and workspaces of a folder, and berm's types, for shell completion.

It runs as a program with no terminal, since a backend's login may otherwise ask for a password or a code.
Its arguments are the kind of name, and the options of the line that is being typed.
"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from berm.api.named_states import NamedStates
from berm.api.workspace import Workspace
from berm.cli.flags import STATE, VARIABLES, Arguments
from berm.cli.invocation import Invocation, Process
from berm.cli.main import GLOBAL_FLAGS

_PATIENCE = 2  # seconds, for a shared backend


def _names(kind: str, workspace: Workspace) -> Iterator[str]:
    if kind == "types":
        from berm.api.reference import type_homes

        yield from (type if mode == "managed" else f"data.{type}" for mode, type in type_homes())
        return
    module = workspace.root_module()
    if kind in ("targets", "blocks"):
        yield from (str(resource) for resource in module.resources if resource.mode != "ephemeral")
        yield from (f"module.{name}" for name in module.calls)
    if kind == "blocks":
        return
    if module.backend and module.backend.type != "local":
        sys.stdout.flush()
        signal.alarm(_PATIENCE)
    if kind == "workspaces":
        yield from NamedStates(workspace).names()
        return
    state = workspace.stores.store(module).read()
    if kind == "outputs":
        yield from state.outputs
        return
    for address in (slot.address for slot in state.slots()):
        if kind in ("targets", "stored"):
            yield from map(str, address.targets())
        elif kind != "managed" or address.resource.mode == "managed":
            yield str(address)


def _main(kind: str, *words: str) -> None:
    options = Arguments((*GLOBAL_FLAGS, STATE, *VARIABLES), words)
    invocation = Invocation(Process(os.environ, Path.cwd(), sys.stdin, sys.stdout, sys.stderr), options, options)
    for name in _names(kind, invocation.open_workspace(listener=None)):
        if name.isprintable():
            print(name)


if __name__ == "__main__":
    with suppress(Exception):  # the command itself will say what is wrong
        _main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)
