"""Creates that end with exactly one object, wherever they are cut off.

Before its request goes out, a create records an object that has no ID, with a note on how to recognise the real one.
The note stays until the last step is done, so a later run can find the object and go through the steps again.
"""

import os
from contextlib import AbstractContextManager, nullcontext
from copy import copy, deepcopy
from datetime import UTC, datetime
from hashlib import sha256
from time import time
from typing import ClassVar

from berm.diagnostics import BermError, failure, warning
from berm.provider import wire
from berm.provider.errors import CallError, Refusal, existing
from berm.provider.fields import Data
from berm.provider.notes import BEGUN, UNFINISHED, notes_in
from berm.provider.proofs import Marker, Proof, UniqueKey
from berm.provider.resource import Api, Operation, Resource
from berm.provider.waiting import Deadline

# How long to look for the effect of a request, since the cloud may still be working on it.
_PATIENCE = 20
# How long after a create its object can still turn up.
_LATEST = 1200
_SENDS = 3

# Notes on a create that was sent twice: its attempt, and the IDs of the surplus objects that a read has seen.
_RESENT = "resent"
_TWINS = "twins"


class Recoverable(Resource[Api]):
    """A type gives its `proof` and the steps of its create. All steps but `post` must be safe to repeat."""

    proof: ClassVar[Proof | None] = None  # without one, berm can only name the create that was cut off

    async def post(self, op: Operation[Api]) -> Data:
        """Sends the one request that makes the object. A marker is in `op.values` meanwhile."""
        raise NotImplementedError

    def take(self, op: Operation[Api], body: Data) -> None:
        """Sets the ID, and whatever else must be recorded at once. `body` is from `post` or `candidates`."""
        op["id"] = body["id"]

    async def ready(self, op: Operation[Api], body: Data) -> Data:
        """Waits until the new object can be changed."""
        return body

    async def erase_marker(self, op: Operation[Api], marker: Marker, body: Data) -> Data:
        """Gives the marker's field its planned value, and returns the object as it then is."""
        raise NotImplementedError

    async def complete(self, op: Operation[Api], body: Data) -> None:
        """The remaining steps, which end with the result in `op.values`."""
        op.absorb(body)

    async def look(self, op: Operation[Api]) -> Data | None:
        """The object with this ID as it is now, or None if it is certainly gone."""
        raise NotImplementedError

    async def candidates(self, op: Operation[Api]) -> list[Data]:
        """What `post` may have made, uncached. For a `UniqueKey`, only what has the key and fits the request."""
        raise NotImplementedError

    async def marked(self, op: Operation[Api], marker: Marker) -> list[Data]:
        """Like `candidates`, with the marker in `op.values`, for an API that can search for it."""
        return await self.candidates(op)

    def is_broken(self, body: Data) -> bool:
        """Whether the cloud has given up making it."""
        return False

    async def is_leaving(self, op: Operation[Api], body: Data) -> bool:
        """Whether the cloud is deleting it."""
        return False

    def needs_reply(self, op: Operation[Api]) -> bool:
        """Whether the object is useless without a secret that only the reply to `post` holds."""
        return False

    async def discard(self, op: Operation[Api]) -> None:
        """Deletes an object that was never used, with all that its create made beside it."""
        await self.delete(op)

    async def create(self, op: Operation[Api]) -> None:
        body = await self._make(op) if self.proof else await self.post(op)
        self.take(op, body)
        await op.record()
        try:
            await self.discard_twins(op)
            await self._finish(op, body)
        except CallError:
            # This create failed, which is not to be cut off: the object stays tainted.
            if op.notes.pop(UNFINISHED, None):
                await op.record()
            raise

    async def resume(self, op: Operation[Api]) -> None:
        """Finishes the create of an object that `resolve` has found."""
        await self._finish(op, existing(await self.look(op), self.noun, op["id"]))

    async def _finish(self, op: Operation[Api], body: Data) -> None:
        body = await self.ready(op, body)
        token = op.notes.get(UNFINISHED, {}).get("token")
        if token and isinstance(self.proof, Marker) and self.proof.is_on(op, body, token):
            body = await self.erase_marker(op, self.proof, body)
        await self.complete(op, body)
        op.notes.pop(UNFINISHED, None)

    async def _make(self, op: Operation[Api]) -> Data:
        marker = self.proof
        if isinstance(marker, Marker) and marker.wire(op) not in (op.values.get("value_specs") or ()):
            token = op.notes[_RESENT]["token"] if _RESENT in op.notes else os.urandom(12).hex()
            try:
                return await self._send(op, {"token": token, "arguments": _digest(op.config)})
            except Refusal as refusal:
                # A cloud may lack the extension that has the marker's field, or have no room left in it.
                blamed = marker.wire(op) in refusal.message.lower() and token not in refusal.message
                if UNFINISHED in op.notes or not blamed:
                    raise
        return await self._send(op, {"seen": [str(body.get("id")) for body in await self.candidates(op)]})

    async def _send(self, op: Operation[Api], attempt: Data) -> Data:
        op.notes[UNFINISHED] = attempt
        attempt["until"] = int(time() + max(_LATEST, op.deadline.seconds))
        sends = 0
        while True:
            await op.record()
            try:
                with self._marking(op, attempt):
                    return await self.post(op)
            except BermError as problem:
                uncertain = isinstance(problem, CallError) and problem.uncertain
                if not (uncertain or sends or (_RESENT in op.notes and await self._made(op, attempt))):
                    del op.notes[UNFINISHED]
                    await op.journal(None)
                    raise
                # A refusal of a later request may mean that an earlier one has got through after all.
                found = await self._await_made(op, attempt)
                if found and not self._proves(attempt):
                    raise self._unproven(found) from None
                if found and not self.needs_reply(op):
                    return found[0]
                for body in found:
                    await self._discard(op, body)
                sends += 1
                if not (uncertain or found) or sends == _SENDS or not self._proves(attempt):
                    raise _still_unknown(problem, self.noun) from None
            if "token" in attempt:
                op.notes[_RESENT] = attempt

    def _proves(self, attempt: Data) -> bool:
        return "token" in attempt or isinstance(self.proof, UniqueKey)

    def _marking(self, op: Operation[Api], attempt: Data) -> AbstractContextManager[None]:
        if "token" in attempt and isinstance(self.proof, Marker):
            return self.proof.applied(op, attempt["token"])
        return nullcontext()

    async def _made(self, op: Operation[Api], attempt: Data) -> list[Data]:
        """The objects that this attempt has made or, without proof, may have."""
        marker = self.proof
        if "token" in attempt and isinstance(marker, Marker):
            with self._marking(op, attempt):
                found = await self.marked(op, marker)
            return [body for body in found if marker.is_on(op, body, attempt["token"])]
        found = [body for body in await self.candidates(op) if str(body.get("id")) not in attempt.get("seen", ())]
        return [body for body in found if _birth(body) <= attempt["until"]]

    async def _await_made(self, op: Operation[Api], attempt: Data) -> list[Data]:
        async for _ in Deadline(patience(attempt["until"])).attempts():
            if found := await self._made(op, attempt):
                return found
        return []

    async def resolve(self, op: Operation[Api]) -> bool:
        """Stands in for `read` while an object is unfinished. Its values stay as planned, for `resume` to work from."""
        attempt = op.notes[UNFINISHED]
        if op["id"]:
            body = await self.look(op)
            useless = False
        else:
            found = await self._await_made(op, attempt)
            if found and not self._proves(attempt):
                raise self._unproven(found)
            useless = self.needs_reply(op)
            if body := next(iter(found), None):
                self.take(op, body)
        if body is None:
            return False
        if useless or self.is_broken(body):
            del op.notes[UNFINISHED]
        reason = "Its secret was lost with the reply." if useless else "The cloud failed to make it."
        outcome = "berm takes it over." if UNFINISHED in op.notes else f"{reason} It stays tainted."
        detail = f"An earlier run made the {self.noun} {op['id']}, and did not finish. {outcome}"
        op.warnings.append(warning("Found the object of an unfinished create", detail))
        return True

    async def notice_twins(self, op: Operation[Api]) -> None:
        """Follows each read. A request that was given up for lost may have made its object since."""
        if _RESENT in op.notes:
            op.notes[_TWINS] = [body["id"] for body in await self._twins(op)]
            if op.notes[_TWINS]:
                detail = (
                    f"A create was sent again after its reply was lost, and the cloud has carried out both. "
                    f"The next apply deletes the surplus, unless you import it: {', '.join(op.notes[_TWINS])}."
                )
                op.warnings.append(warning(f"The {self.noun} was made twice", detail))
            elif time() > op.notes[_RESENT]["until"]:
                del op.notes[_RESENT], op.notes[_TWINS]

    async def discard_twins(self, op: Operation[Api]) -> None:
        if _RESENT in op.notes and op["id"]:
            twins = await self._twins(op)
            surplus = [body for body in twins if not op.is_managed(body["id"])]
            for body in surplus:
                await self._discard(op, body)
            op.notes.pop(_TWINS, None)
            # A later twin would not be what this object's arguments describe, and so not safe to take apart by them.
            edited = op.action == "update" and not _is_from(op.notes[_RESENT], op.config)
            if edited or surplus != twins:
                del op.notes[_RESENT]
                await op.record()

    async def _twins(self, op: Operation[Api]) -> list[Data]:
        return [body for body in await self._made(op, op.notes[_RESENT]) if body["id"] != op["id"]]

    async def _discard(self, op: Operation[Api], body: Data) -> None:
        other = copy(op)
        other.values, other.notes = deepcopy(op.values), {}
        self.take(other, body)
        await self.discard(other)

    def _unproven(self, found: list[Data]) -> BermError:
        listing = "".join(f"  - {body.get('name') or '(no name)'} ({body.get('id')})\n" for body in found)
        return failure(
            f"A {self.noun} may have been made",
            f"The reply to its create never arrived. These have appeared since, and nothing shows who made them:\n"
            f"{listing}\nIf one is from that create, delete it and run berm again. Otherwise, or to import it instead, "
            'first remove this resource from the state with "berm state rm".',
        )


def patience(until: float) -> float:
    """The seconds to give a request that may still be at work."""
    return min(_PATIENCE, until - time())


def notes_for_resending(earlier: bytes, config: Data) -> Data:
    """A create goes on with the token of a like one that a crash cut off, so that a late object of that is found."""
    attempt = notes_in(earlier).get(UNFINISHED)
    return {_RESENT: attempt} if attempt and _is_from(attempt, config) else {}


def _is_from(attempt: Data, config: Data) -> bool:
    return attempt.get("arguments") == _digest(config)


def _digest(config: Data) -> str:
    return sha256(repr(config).encode()).hexdigest()[:24]


def has_work_left(notes: Data) -> bool:
    return UNFINISHED in notes or bool(notes.get(_TWINS)) or any(key.startswith(BEGUN) for key in notes)


def _still_unknown(problem: BermError, noun: str) -> BermError:
    if not isinstance(problem, CallError):
        return problem
    return CallError(f"{problem.detail}\n\nberm has found no such {noun}, and will look again on its next run.")


def _birth(body: Data) -> float:
    """0 if the API does not tell."""
    with wire.leniently():
        born = datetime.fromisoformat(body.get("created_at") or "1970-01-01")
        return born.replace(tzinfo=born.tzinfo or UTC).timestamp()
    return 0
