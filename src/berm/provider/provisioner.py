"""What the engine asks of a provisioner."""

from collections.abc import Callable
from typing import Protocol

from berm.diagnostics import Diagnostic
from berm.schema import BlockSchema
from berm.values import Object

Output = Callable[[str], None]  # takes one line at a time


class Provisioner(Protocol):
    """Values come unmarked. `connection` is None if neither the provisioner nor its resource has that block."""

    schema: BlockSchema
    connection_schema: BlockSchema

    def validate(self, config: Object, connection: Object | None) -> list[Diagnostic]:
        """The values may be unknown. Called again before each run."""

    async def run(self, config: Object, connection: Object | None, output: Output, *, secret: bool) -> None:
        """Raises `BermError`, and may be cancelled. The values are known. With `secret`, some are sensitive."""
