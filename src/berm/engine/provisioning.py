"""Runs a resource's provisioners."""

from berm.addresses import InstanceKey
from berm.diagnostics import BermError, failure
from berm.engine.events import Provisioning
from berm.engine.nodes import ProvisionerBodies
from berm.engine.repetition import Names
from berm.engine.walk import Walk, bare
from berm.hcl import Context
from berm.schema import empty_value
from berm.state.model import Slot
from berm.values import HAS_MARKS, UNKNOWN, Null, Object, is_known, traits, unmark


def names_for_key(key: InstanceKey) -> Names:
    """An object being destroyed still has its key, but no `each.value`."""
    if key is None:
        return {}
    return {"count": Object(index=key)} if isinstance(key, int) else {"each": Object(key=key, value=UNKNOWN)}


async def provision(walk: Walk, provisioners: list[ProvisionerBodies], slot: Slot, context: Context) -> None:
    for bodies in provisioners:
        await _run(walk, bodies, slot, context)


async def _run(walk: Walk, bodies: ProvisionerBodies, slot: Slot, context: Context) -> None:
    block, listener = bodies.declaration, walk.runtime.listener
    provisioner = walk.runtime.providers.catalog.provisioner(block.type)
    config = bodies.body.evaluate(context)
    connection = Object(empty_value(provisioner.connection_schema))
    for decoder in bodies.connections:
        connection.update(
            {name: value for name, value in decoder.evaluate(context).items() if not isinstance(unmark(value)[0], Null)}
        )
    if not is_known(config) or not is_known(connection):
        raise failure("Invalid provisioner configuration", "It depends on a value that is not known.", block.range)
    secret = bool(traits(config) & HAS_MARKS)

    def output(line: str) -> None:
        shown = "(output suppressed due to sensitive value in config)" if secret else line
        listener(Provisioning("output", slot, block.type, shown))

    listener(Provisioning("started", slot, block.type))
    try:
        with walk.calling(bodies.body, block.range, slot):
            try:
                await provisioner.run(bare(config), bare(connection), output)
            except BermError as problem:
                if secret:  # the message would quote the command and its output
                    raise failure(
                        problem.diagnostics[0].summary,
                        "The details are left out, since its configuration is sensitive.",
                    ) from None
                raise
    except BermError:
        listener(Provisioning("failed", slot, block.type))
        if block.on_failure == "fail":
            raise
    else:
        listener(Provisioning("done", slot, block.type))
