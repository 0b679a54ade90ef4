"""What a provider may add to the plugin protocol: showing a change to a text of which state holds only a hash."""

from typing import Protocol, runtime_checkable

from msgspec import Struct

from berm.provider.protocol import Instance
from berm.values import Object


class TextChange(Struct, frozen=True):
    """Both texts are fit to show. They are equal where there is nothing to show but the remark."""

    attribute: str
    before: str = ""
    after: str = ""
    remark: str = ""  # a clause


@runtime_checkable
class TextKeeper(Protocol):
    def keep_texts(self, type: str, instance: Instance, config: Object, sensitive: frozenset[str]) -> Instance:
        """The same value, with private data that holds what `compare_texts` will need, and nothing of `sensitive`."""

    def compare_texts(
        self, type: str, prior: Instance, config: Object, sensitive: frozenset[str]
    ) -> tuple[TextChange, ...]:
        """For those that are known to change, and are not `sensitive`."""
