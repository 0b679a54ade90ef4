"""Which of a server's disks or NICs each block of a new configuration stands for."""

from msgspec import Struct

from berm.provider.fields import Data


class Pairing(Struct):
    old: list[Data]
    new: list[Data]
    origins: dict[int, int] = {}  # for each new block that continues an old one, that one's index
    ambiguous: list[int] = []  # the old blocks that cannot be told apart, which count as neither kept nor leaving

    @property
    def arriving(self) -> list[int]:
        return [index for index in range(len(self.new)) if index not in self.origins]

    @property
    def leaving(self) -> list[int]:
        claimed = {*self.origins.values(), *self.ambiguous}
        return [index for index in range(len(self.old)) if index not in claimed]


def spell_blocks(name: str, indexes: list[int]) -> str:
    *others, last = (f"{name}[{index}]" for index in indexes)
    return f"{', '.join(others)} and {last}" if others else last
