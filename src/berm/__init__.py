"""Infrastructure as code for OpenStack."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from berm.api.python_values import to_plain as to_plain
    from berm.api.workspace import Workspace as Workspace
    from berm.diagnostics import BermError as BermError
    from berm.diagnostics import Diagnostic as Diagnostic
    from berm.engine.events import Event as Event
    from berm.engine.events import Progress as Progress
    from berm.engine.plan import Applied as Applied
    from berm.engine.plan import Change as Change
    from berm.engine.plan import Plan as Plan
    from berm.engine.plan import PlanOptions as PlanOptions
    from berm.values.model import Unknown as Unknown

# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Workspace": "berm.api.workspace",
    **dict.fromkeys(("BermError", "Diagnostic"), "berm.diagnostics"),
    **dict.fromkeys(("Event", "Progress"), "berm.engine.events"),
    **dict.fromkeys(("Applied", "Change", "Plan", "PlanOptions"), "berm.engine.plan"),
    "Unknown": "berm.values.model",
    "to_plain": "berm.api.python_values",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'berm' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
