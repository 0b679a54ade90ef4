"""What the engine asks of a provisioner."""

from collections.abc import Callable
from typing import Protocol

from berm.schema import BlockSchema
from berm.values import Object


class Provisioner(Protocol):
    schema: BlockSchema
    connection_schema: BlockSchema

    async def run(self, config: Object, connection: Object, output: Callable[[str], None]) -> None:
        """Raises `BermError`. The values are known and unmarked; `output` takes one line at a time."""
