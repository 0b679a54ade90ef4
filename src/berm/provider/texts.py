"""What a provider may add to the plugin protocol: showing a change to a text of which state holds only a hash."""

from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct

from berm.provider.protocol import Instance
from berm.provider.suspects import Suspects
from berm.values import Object

# A line that goes or comes, or the number of those in between that stay.
Row = tuple[Literal["delete", "create"], str] | int


class TextChange(Struct, frozen=True):
    """All of it is fit to show. It has either rows or a remark."""

    attribute: str
    rows: tuple[Row, ...] = ()
    noun: str = "line"  # for what a row stands for
    remark: str = ""  # a clause


class Texts(Struct, frozen=True):
    """An object, with the configuration that has its texts."""

    type: str
    instance: Instance
    config: Object
    sensitive: frozenset[str]  # the attributes that are or were
    suspects: Suspects


@runtime_checkable
class TextKeeper(Protocol):
    """Trouble with the cloud makes none of these fail."""

    def keeps_texts(self, type: str) -> bool: ...

    def texts_due(self, texts: Texts) -> bool:
        """Whether `keep_texts` has anything to do. It makes no request."""

    async def keep_texts(self, texts: Texts) -> Instance:
        """The same value, with private data that holds what `compare_texts` will need, and nothing sensitive."""

    async def compare_texts(self, texts: Texts, *, offline: bool) -> tuple[TextChange, ...]:
        """For those that are known to change, and are not sensitive."""
