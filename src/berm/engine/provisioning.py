"""Checks and runs a resource's provisioners."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from msgspec import structs

from berm.addresses import InstanceKey
from berm.diagnostics import BermError, Diagnostic, failure, raise_errors
from berm.engine.events import Provisioning
from berm.engine.nodes import ProvisionerBodies
from berm.engine.repetition import Names
from berm.engine.runtime import Runtime
from berm.engine.walk import Walk, bare
from berm.hcl import Context
from berm.state.model import Slot
from berm.values import UNKNOWN, Marked, Object, is_known, unmark_deep

_STOP_POLL_SECONDS = 0.1


def names_for_key(key: InstanceKey) -> Names:
    """An object being destroyed still has its key, but no `each.value`."""
    if key is None:
        return {}
    return {"count": Object(index=key)} if isinstance(key, int) else {"each": Object(key=key, value=UNKNOWN)}


class _Call:
    """A provisioner with its evaluated arguments, and what of them must not be shown."""

    def __init__(self, walk: Walk, bodies: ProvisionerBodies, context: Context) -> None:
        self.provisioner = walk.runtime.providers.catalog.provisioner(bodies.declaration.type)
        config, connection = bodies.body.evaluate(context), _connection(bodies, context)
        self.config, self.connection = bare(config), None if connection is None else bare(connection)
        self.secrecy = min(unmark_deep(config)[1], default="")  # "ephemeral" or "sensitive"
        # Of a connection, only these are ever quoted.
        self._hidden = [
            value.value
            for name, value in (connection or {}).items()
            if name.endswith(("host", "user", "user_name", "script_path"))
            and isinstance(value, Marked)
            and isinstance(value.value, str)
            and value.value
        ]

    def validate(self) -> list[Diagnostic]:
        return self.provisioner.validate(self.config, self.connection)

    def censor(self, text: str) -> str:
        if self.secrecy:
            return f"(output suppressed due to {self.secrecy} value in config)"
        for hidden in self._hidden:
            text = text.replace(hidden, "(sensitive value)")
        return text


def _connection(bodies: ProvisionerBodies, context: Context) -> Object | None:
    """What the provisioner's own block sets, even to null, replaces what the resource's sets."""
    blocks = [decoder.evaluate(context) for decoder in bodies.connections]
    if len(blocks) < 2:
        return next(iter(blocks), None)
    assert bodies.declaration.connection
    return Object(blocks[0] | {name: blocks[1][name] for name in bodies.declaration.connection.content({}).attributes})


def validate_provisioners(walk: Walk, provisioners: list[ProvisionerBodies], address: str, context: Context) -> None:
    for bodies in provisioners:
        call = _Call(walk, bodies, context)
        with walk.calling(bodies.body, bodies.declaration.range, address) as warn:
            warn(call.validate())


async def provision(walk: Walk, provisioners: list[ProvisionerBodies], slot: Slot, context: Context) -> None:
    for bodies in provisioners:
        await _run(walk, bodies, slot, context)


async def _run(walk: Walk, bodies: ProvisionerBodies, slot: Slot, context: Context) -> None:
    block, listener = bodies.declaration, walk.runtime.listener
    call = _Call(walk, bodies, context)
    if not is_known(call.config) or not is_known(call.connection or Object()):
        raise failure("Invalid provisioner configuration", "It depends on a value that is not known.", block.range)

    def output(line: str) -> None:
        listener(Provisioning("output", slot, block.type, call.censor(line)))

    listener(Provisioning("started", slot, block.type))
    try:
        with walk.calling(bodies.body, block.range, slot):
            raise_errors(call.validate())
            try:
                work = call.provisioner.run(call.config, call.connection, output, secret=bool(call.secrecy))
                await _until_stopped(work, walk.runtime)
            except BermError as problem:
                shown = [structs.replace(each, detail=call.censor(each.detail)) for each in problem.diagnostics]
                raise BermError(*shown) from None
    except BermError:
        listener(Provisioning("failed", slot, block.type))
        if block.on_failure == "fail" or walk.runtime.stopping:
            raise
    else:
        listener(Provisioning("done", slot, block.type))


async def _until_stopped(work: Coroutine[Any, Any, None], runtime: Runtime) -> None:
    """Unlike a call to a cloud, a provisioner may never end, so an interrupt does not wait for it."""
    task = asyncio.create_task(work)
    try:
        while not task.done() and not runtime.stopping:
            await asyncio.wait([task], timeout=_STOP_POLL_SECONDS)
    finally:
        task.cancel()
        await asyncio.wait([task])
    if task.cancelled():
        raise failure("Provisioner interrupted", "It was stopped before it had finished.")
    task.result()
