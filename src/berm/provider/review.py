"""What a native provider can do beyond the plugin protocol."""

from typing import Protocol, runtime_checkable

from berm.diagnostics import Diagnostic


@runtime_checkable
class Reviewer(Protocol):
    async def review(self) -> list[Diagnostic]:
        """Called once all of a plan's reads and changes are known, for what no single object shows."""
