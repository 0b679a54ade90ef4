"""A local stand-in for an OpenStack cloud. It imports nothing of berm, so their mistakes cannot cancel out."""

from .errors import SandboxError
from .quirks import QUIRKS
from .server import Sandbox, ServedRequest

__all__ = ["QUIRKS", "Sandbox", "SandboxError", "ServedRequest"]
