"""What native providers keep in an object's private data, out of the user's sight."""

from typing import Any

from berm.provider.protocol import Instance
from berm.state.private import private_document
from berm.values import dump_json

# The Go SDK keeps a JSON object in `private`, and tolerates this key in it.
_KEY = "berm"
# The note on an object whose create has not finished, and can still be. Without an ID, it may not even exist.
UNFINISHED = "unfinished"
# The note on an object whose delete may have been sent: the time at which that delete would have given up.
DELETING = "deleting"
# How the key of a note on a step of an update starts. For as long as there is one, plan asks for another update.
BEGUN = "begun_"
# The note on an imported object that `restate` has yet to compare with a configuration.
UNCOMPARED = "uncompared"
# The note that lists what a review has asked of the object's change. It holds for that one plan.
ERRANDS = "errands"


def _document(private: bytes) -> dict[str, Any]:
    return private_document(private) or {}


def notes_in(private: bytes) -> dict[str, Any]:
    notes: dict[str, Any] = _document(private).get(_KEY, {})
    return notes


def notes_of(instance: Instance | None) -> dict[str, Any]:
    return notes_in(instance.private) if instance else {}


def with_notes(private: bytes, notes: dict[str, Any]) -> bytes:
    return dump_json({**_document(private), _KEY: notes})


def has_note(private: bytes, name: str) -> bool:
    return name.encode() in private and name in notes_in(private)


def is_unfinished(private: bytes) -> bool:
    return has_note(private, UNFINISHED)


def abandoned(private: bytes) -> bytes:
    """The same, for an object whose create is not to be finished."""
    if not is_unfinished(private):
        return private
    return with_notes(private, {name: note for name, note in notes_in(private).items() if name != UNFINISHED})
