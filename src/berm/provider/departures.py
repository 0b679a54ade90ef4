"""Deletes that are cut off. An object on its way out looks alive, and a plan must not count on it."""

from time import time

from berm.diagnostics import BermError
from berm.provider.notes import DELETING
from berm.provider.recovery import Recoverable, patience
from berm.provider.resource import Api, Operation, Resource
from berm.provider.waiting import Deadline


async def delete_on_record(resource: Resource[Api], op: Operation[Api]) -> None:
    op.notes[DELETING] = int(time() + op.deadline.seconds)
    await op.record()
    try:
        await resource.delete(op)
    except BermError:
        del op.notes[DELETING]
        await op.record()
        raise


async def has_departed(resource: Resource[Api], op: Operation[Api]) -> bool:
    """Comes before each read, and waits to see what comes of a delete that was cut off."""
    until = op.notes.pop(DELETING, None)
    if until is None or not (isinstance(resource, Recoverable) and resource.proof):
        return False
    arrival = time() + patience(until)
    async for _ in Deadline(until - time()).attempts():
        body = await resource.look(op)
        if body is None:
            return True
        if time() >= arrival and not await resource.is_leaving(op, body):
            break
    return False
