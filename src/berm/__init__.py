"""Infrastructure as code for OpenStack."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from berm.api.workspace import Workspace as Workspace
    from berm.diagnostics import BermError as BermError
    from berm.engine.plan import PlanOptions as PlanOptions

# Imported on first use, so that a command loads only what it needs.
_HOMES = {"Workspace": "berm.api.workspace", "BermError": "berm.diagnostics", "PlanOptions": "berm.engine.plan"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'berm' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
