"""Characters as a reader counts them."""

from collections.abc import Sequence
from functools import lru_cache


@lru_cache(maxsize=8)  # a loop over a string's characters asks about that string each time
def graphemes(string: str) -> Sequence[str]:
    if string.isascii() and "\r\n" not in string:
        return string
    import regex

    # The peers follow Unicode 15.0, in which an Indic consonant does not yet join the one before it.
    runs = regex.split(r"(?<!\p{GCB=Prepend})(?=\p{InCB=Consonant})", string)
    clusters = tuple([cluster for run in runs for cluster in regex.findall(r"\X", run)])
    return string if len(clusters) == len(string) else clusters
