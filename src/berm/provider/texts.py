"""What a provider may add to the plugin protocol: showing a change to a text of which state holds only a hash."""

from typing import Protocol, runtime_checkable

from msgspec import Struct

from berm.provider.protocol import Instance
from berm.provider.suspects import Suspects
from berm.values import Object


class TextChange(Struct, frozen=True):
    """Both texts are fit to show. They are equal where there is nothing to show but the remark."""

    attribute: str
    before: str = ""
    after: str = ""
    remark: str = ""  # a clause


class Secrets(Struct, frozen=True):
    attributes: frozenset[str]  # those of the object that are or were sensitive
    suspects: Suspects


@runtime_checkable
class TextKeeper(Protocol):
    def keep_texts(self, type: str, instance: Instance, config: Object, secrets: Secrets) -> Instance:
        """The same value, with private data that holds what `compare_texts` will need, and nothing of `secrets`."""

    def compare_texts(self, type: str, prior: Instance, config: Object, secrets: Secrets) -> tuple[TextChange, ...]:
        """For those that are known to change, and are not sensitive."""
