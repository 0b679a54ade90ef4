"""Names for blocks and files, from text that may be anything."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from berm.hcl import is_identifier

_LONGEST = 60


class Names:
    """Hands out each name once. A taken one gets a number."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._tries: Counter[str] = Counter()

    def take(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._tries[wanted] += 1
            name = f"{wanted}_{self._tries[wanted] + 1}"
        self._taken.add(name)
        return name


def block_name(label: str, type: str) -> str:
    """Latin letters lose their accents. Other scripts stay."""
    letters = "".join(map(_folded, unicodedata.normalize("NFKC", label).casefold()))
    name = re.sub("_+", "_", letters).strip("_")[:_LONGEST].rstrip("_")
    noun = re.sub(r"_v\d+$", "", type).rpartition("_")[2]
    return name if is_identifier(name) else f"{noun}_{name}".rstrip("_")


def _folded(character: str) -> str:
    base = unicodedata.normalize("NFD", character)[0]
    character = base if base.isascii() else character
    # Letters from beyond the basic plane may be newer than another tool's tables.
    return character if character.isalnum() and character <= "\uffff" and is_identifier(f"a{character}") else "_"
