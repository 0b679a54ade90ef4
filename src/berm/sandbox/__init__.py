"""A local stand-in for an OpenStack cloud. It imports nothing of berm, so their mistakes cannot cancel out."""

from .errors import SandboxError
from .server import Sandbox, ServedRequest

__all__ = ["Sandbox", "SandboxError", "ServedRequest"]
