"""The ways to tell the object that a create made from any other, when the create's reply is lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from berm.provider.fields import Data, string
from berm.provider.resource import Operation

MARKER_KEY = "berm-creating"
_UNDECLARED = string()


class Marker(Struct, frozen=True):
    """A random token goes into this field, a string or a map, and is erased once the ID is in the journal.

    A string that the API has, and the type does not declare, will do too: `post` then sends it from `op.values`.
    """

    field: str

    def is_map(self, op: Operation[Any]) -> bool:
        return op.fields.get(self.field, _UNDECLARED).kind == "map"

    def wire(self, op: Operation[Any]) -> str:
        return op.fields.get(self.field, _UNDECLARED).wire or self.field

    @contextmanager
    def applied(self, op: Operation[Any], token: str) -> Iterator[None]:
        wanted = op.values.get(self.field)
        op.values[self.field] = {**(wanted or {}), MARKER_KEY: token} if self.is_map(op) else _text(token)
        try:
            yield
        finally:
            op.values[self.field] = wanted
            if self.field not in op.fields:
                del op.values[self.field]

    def is_on(self, op: Operation[Any], body: Data, token: str) -> bool:
        shown: Any = body
        for key in self.wire(op).split("."):
            shown = shown.get(key) if isinstance(shown, dict) else None
        return bool(shown.get(MARKER_KEY) == token if isinstance(shown, dict) else shown == _text(token))


class UniqueKey(Struct, frozen=True):
    """The API allows only one such object, and there was none just before the create."""


class NoProof(Struct, frozen=True):
    """Candidates that appear after the create are shown to the user, and never taken."""


Proof = Marker | UniqueKey | NoProof


def _text(token: str) -> str:
    return f"{MARKER_KEY}-{token}"
