"""What a provider may add to the plugin protocol: telling a real change from other words for the same thing."""

from typing import Protocol, runtime_checkable

from berm.provider.protocol import Instance, Reply
from berm.values import Object


@runtime_checkable
class Restater(Protocol):
    async def restate(self, type: str, prior: Instance, config: Object) -> Reply:
        """The same object in the configuration's words, which plan then starts from. No instance leaves it as it is."""
