"""Building HTML in which text is always escaped."""

from html import escape

from berm.views.style import CODE, LOOKS, printable


class Markup(str):
    """Text that is HTML already."""

    __slots__ = ()


def tag(name: str, /, *children: str, **attributes: object) -> Markup:
    """An underscore in an attribute's name is a hyphen, or nothing at the end. One that is None is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(printable(str(value)))}"'
        for key, value in attributes.items()
        if value is not None
    )
    inside = "".join(child if isinstance(child, Markup) else escape(printable(child)) for child in children)
    return Markup(f"<{name}{written}>" + (f"{inside}</{name}>" if name not in ("meta", "input") else ""))


def coloured(text: str) -> Markup:
    """A terminal's text, with each of its looks as a class."""
    parts: list[str] = []
    looks: list[str] = []
    for place, piece in enumerate(CODE.split(text.strip("\n"))):
        if place % 2:
            looks = [*looks, LOOKS[piece]] if piece in LOOKS else []
        elif piece:
            parts.append(tag("span", piece, class_=" ".join(looks)) if looks else piece)
    return tag("pre", *parts)
