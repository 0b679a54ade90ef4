"""What a run reports while it works."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from berm.diagnostics import Diagnostic
from berm.state.model import Slot

# "import" finds an object while planning, and "adopt" records it in the state during apply.
# "spare" keeps an object that the plan said may be replaced.
# The last three are what happens to an ephemeral resource.
Activity = Literal[
    "refresh", "read", "import", "adopt", "create", "update", "delete", "forget", "spare", "open", "renew", "close"
]


class Progress(Struct, frozen=True):
    """A provider call on one object. "running" comes every ten seconds for those that take longer."""

    activity: Activity
    stage: Literal["started", "running", "done", "failed"]
    slot: Slot
    id: str = ""  # empty if unknown or sensitive
    seconds: float = 0.0
    situation: str = ""  # what it is waiting for, if the provider says; a change in that also brings a "running"


class Provisioning(Struct, frozen=True):
    stage: Literal["started", "output", "done", "failed"]
    slot: Slot
    provisioner: str
    line: str = ""


class WaitingForLock(Struct, frozen=True):
    pass


# A diagnostic comes as an event when it belongs to no result, as when a journal is recovered.
Event = Progress | Provisioning | WaitingForLock | Diagnostic
Listener = Callable[[Event], None]
