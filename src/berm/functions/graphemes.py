"""Characters as a reader counts them."""

from collections.abc import Sequence


def graphemes(string: str) -> Sequence[str]:
    if string.isascii() and "\r\n" not in string:
        return string
    import regex

    return regex.findall(r"\X", string)
