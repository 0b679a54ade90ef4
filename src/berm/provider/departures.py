"""Deletes that are cut off. An object on its way out looks alive, and a plan must not count on it."""

from time import time

from berm.diagnostics import BermError
from berm.provider.recovery import Recoverable, patience
from berm.provider.resource import Api, Operation
from berm.provider.waiting import Deadline

# The note on an object whose delete may have been sent: the time at which that delete would have given up.
_DELETING = "deleting"


async def delete_on_record(resource: Recoverable[Api], op: Operation[Api]) -> None:
    op.notes[_DELETING] = int(time() + op.deadline.seconds)
    await op.record()
    try:
        await resource.delete(op)
    except BermError:
        del op.notes[_DELETING]
        await op.record()
        raise


async def has_departed(resource: Recoverable[Api], op: Operation[Api]) -> bool:
    """Comes before each read, and waits to see what comes of a delete that was cut off."""
    if (until := op.notes.pop(_DELETING, None)) is None:
        return False
    arrival = time() + patience(until)
    async for _ in Deadline(until - time()).attempts():
        body = await resource.look(op)
        if body is None:
            return True
        if time() >= arrival and not await resource.is_leaving(op, body):
            break
    return False
