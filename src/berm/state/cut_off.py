"""The mark on an object whose delete a crash cut off. It outlasts the journal, in the object's private data."""

from msgspec import structs

from berm.state.journal import Replay
from berm.state.model import Edits, State, StoredObject
from berm.state.private import private_document
from berm.values import dump_json, load_json

# Another tool may hand the mark to a plugin. Both Go SDKs accept a key whose value is JSON in Base64: here, `true`.
_KEY, _VALUE = "berm_deleting", "dHJ1ZQ=="


def marks(state: State, replay: Replay) -> Edits:
    """For the objects that the journal's writer was deleting when it ended."""
    edits: Edits = {}
    for slot, stored in {**state.objects, **replay.edits}.items():
        if stored and replay.unfinished.get(str(slot)) == "delete":
            document = private_document(stored.private)
            if document is not None:
                edits[slot] = structs.replace(stored, private=dump_json({**document, _KEY: _VALUE}))
    return edits


def is_marked(stored: StoredObject) -> bool:
    return _KEY.encode() in stored.private and _KEY in (private_document(stored.private) or ())


def unmarked(stored: StoredObject) -> StoredObject:
    if not is_marked(stored):
        return stored
    rest = {key: value for key, value in load_json(stored.private).items() if key != _KEY}
    return structs.replace(stored, private=dump_json(rest) if rest else b"")
