"""A topology as SVG. From left to right: external networks, routers, networks, and servers with their volumes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from msgspec import Struct

from berm.state.model import Slot
from berm.views.digest import FATES, Fate
from berm.views.page.markup import Markup, tag
from berm.views.page.topology import Thing, Topology
from berm.views.style import one_line

_COLUMNS = (("External", 0, 140), ("Routers", 190, 140), ("Networks", 380, 170), ("Servers and volumes", 620, 500))
_HUB, _LINE, _GAP, _PAD, _TOP = 32, 22, 14, 10, 26  # sizes are in pixels
_TILE, _TILES_ACROSS, _DOT = 162, 3, 20
_NAMED = 9  # in a box of more, the others are dots
_PARTS = 6  # lines under a server's name
_CHARACTER = 7.25
# So that nothing is told by colour alone.
_SIGNS = {"create": "+", "update": "~", "may replace": "?", "replace": "±", "destroy": "-"}


class _Box(Struct, eq=False):
    column: int
    height: int
    shapes: list[Markup]
    y: float = 0

    @property
    def anchor(self) -> float:
        return self.y + _HUB / 2


class Picture:
    def __init__(self, topology: Topology, anchors: Mapping[Slot, str]) -> None:
        """`anchors` has the ID of each change's entry on the page."""
        self._topology = topology
        self._anchors = anchors
        self._boxes: dict[Thing, _Box] = {}
        self._crowds: list[_Box] = []
        self._edges: list[tuple[_Box, _Box, Fate]] = []
        for thing in topology.things:
            if thing.kind in ("network", "router"):
                self._boxes[thing] = self._hub(thing)
        for thing, box in self._boxes.items():
            if thing.kind == "router":
                self._edges += [(box, self._boxes[other], fate) for other, fate in self._linked(thing, "network")]
        self._add_crowds()

    def svg(self) -> Markup | None:
        boxes = [*self._boxes.values(), *self._crowds]
        if not boxes:
            return None
        self._arrange()
        left = min(_COLUMNS[box.column][1] for box in boxes)
        width, height = sum(_COLUMNS[-1][1:]) + 2, round(max(box.y + box.height for box in boxes)) + 2
        titles = (_COLUMNS[column] for column in sorted({box.column for box in boxes}))
        return tag(
            "svg",
            *(tag("text", title, x=x, y=12, class_="column") for title, x, _ in titles),
            *(_edge(*edge) for edge in self._edges),
            *(tag("g", *box.shapes, transform=f"translate({_COLUMNS[box.column][1]} {box.y:.0f})") for box in boxes),
            viewBox=f"{left - 1} 0 {width} {height}",
            aria_label="The networks, routers, servers and volumes",
        )

    def _linked(self, thing: Thing, *kinds: str) -> list[tuple[Thing, Fate]]:
        return [(other, fate) for other, fate in self._topology.links[thing].items() if other.kind in kinds]

    def _parts(self, thing: Thing) -> list[tuple[Thing, Fate]]:
        """A server's volumes and floating IPs, the worst off first."""
        parts = self._linked(thing, "volume", "floating IP") if thing.kind == "server" else []
        return sorted(parts, key=lambda part: (-_harm(*part), part[0].kind != "volume"))

    def _rank(self, thing: Thing) -> list[int]:
        """Lowest for the one that is most affected, in itself or in its parts."""
        return sorted([-_harm(thing), *(-_harm(*part) for part in self._parts(thing)), 1])

    def _hub(self, thing: Thing) -> _Box:
        column = 1 if thing.kind == "router" else 0 if thing in self._topology.gateways else 2
        width = _COLUMNS[column][2]
        subnets = dict.fromkeys(self._topology.subnets[thing])
        shapes = [self._shape(thing, 0, 0, width, _HUB)]
        shapes += [self._shape(each, 12, _HUB + 3 + _LINE * line, width - 12, 19) for line, each in enumerate(subnets)]
        return _Box(column, _HUB + _LINE * len(subnets), shapes)

    def _add_crowds(self) -> None:
        """Servers with the same links to networks share a box, so that there are few lines however many they are."""
        crowds: dict[frozenset[tuple[Thing, Fate]] | None, list[Thing]] = defaultdict(list)
        for thing in self._topology.things:
            if thing.kind == "server":
                crowds[frozenset(self._linked(thing, "network"))].append(thing)
            elif thing.kind == "volume" and not self._linked(thing, "server"):
                crowds[None].append(thing)
        for members in crowds.values():
            members.sort(key=self._rank)
        for members in sorted(crowds.values(), key=lambda members: self._rank(members[0])[0]):
            self._crowds.append(box := self._crowd(members))
            self._edges += [(self._boxes[other], box, fate) for other, fate in self._linked(members[0], "network")]

    def _crowd(self, members: list[Thing]) -> _Box:
        shapes: list[Markup] = []
        y, width = 30, _COLUMNS[3][2]
        named, dots = members[:_NAMED], members[_NAMED:]
        for start in range(0, len(named), _TILES_ACROSS):
            row = named[start : start + _TILES_ACROSS]
            tiles = [list(self._tile(thing, _PAD + place * _TILE, y)) for place, thing in enumerate(row)]
            shapes += [shape for tile in tiles for shape in tile]
            y += max(map(len, tiles)) * _LINE + 12
        if dots:
            shapes.append(tag("text", f"and {len(dots)} more", x=_PAD, y=y + 8, class_="note"))
            y += 16
        across = (width - 2 * _PAD) // _DOT
        for place, thing in enumerate(dots):
            x, top = _PAD + place % across * _DOT, y + place // across * 26
            shapes.append(self._shape(thing, x, top, 16, 14))
            shapes += [self._shape(part, x, top + 16, 16, 5, link) for part, link in self._parts(thing)[:1]]
        y += -(-len(dots) // across) * 26 + 4 * bool(dots)
        noun = "server" if members[0].kind == "server" else "unattached volume"
        fates = Counter(thing.fate for thing in members if thing.fate != "keep")
        title = f"{len(members)} {noun}{'s' * (len(members) > 1)}"
        title += "".join(f" · {count} {fate}" for fate, count in fates.items())
        frame = tag("rect", width=width, height=y, rx=8, class_="crowd")
        return _Box(3, y, [frame, tag("text", title, x=_PAD, y=19, class_="note"), *shapes])

    def _tile(self, thing: Thing, x: int, y: int) -> Iterator[Markup]:
        yield self._shape(thing, x, y, _TILE - 8, 24)
        parts = self._parts(thing)
        for line, (part, link) in enumerate(parts[:_PARTS]):
            yield self._shape(part, x + 12, y + 27 + line * _LINE, _TILE - 20, 19, link)
        if len(parts) > _PARTS:
            yield tag("text", f"and {len(parts) - _PARTS} more", x=x + 14, y=y + 41 + _PARTS * _LINE, class_="note")

    def _shape(self, thing: Thing, x: int, y: int, width: int, height: int, link: Fate = "keep") -> Markup:
        """What is only attached or detached takes the colour of that."""
        relinked = thing.fate == "keep" and link != "keep"
        fate = link if relinked else thing.fate
        outcome = ("attach" if link == "create" else "detach") if relinked else fate
        label = one_line(thing.label)
        about = f"{thing.kind} {label}: {outcome}{', loses data' * thing.loses}\n{thing.slot or 'not in this state'}"
        radius = height / 2 if thing.kind in ("router", "floating IP") else 3
        shapes = [tag("title", about), tag("rect", x=x, y=y, width=width, height=height, rx=radius)]
        if width > _DOT:
            text = "▤ " * (thing.kind == "volume") + label
            fits = int((width - 28) / _CHARACTER)
            text = text if len(text) <= fits else f"{text[: fits // 2]}…{text[len(text) - (fits - 1) // 2 :]}"
            middle = y + height / 2 + 4
            shapes.append(tag("text", text, x=x + 8, y=middle))
            shapes.append(tag("text", _SIGNS.get(fate, ""), x=x + width - 15, y=middle, class_="sign"))
        anchor = thing.slot and self._anchors.get(thing.slot)
        return tag(
            "a" if anchor else "g",
            *shapes,
            href=f"#{anchor}" if anchor else None,
            class_="thing" + " loses" * thing.loses + " relinked" * relinked,
            data_fate=fate,
        )

    def _arrange(self) -> None:
        """Each box goes beside the highest one that it leads to on its right, or as near below as there is room."""
        rightward: dict[_Box, list[_Box]] = defaultdict(list)
        for one, other, _ in self._edges:
            left, right = sorted((one, other), key=lambda box: box.column)
            rightward[left].append(right)
        for column in reversed(range(len(_COLUMNS))):
            boxes = [box for box in (*self._boxes.values(), *self._crowds) if box.column == column]
            wanted = {box: min((each.y for each in rightward[box]), default=0) for box in boxes}
            y: float = _TOP
            for box in sorted(boxes, key=lambda box: (not rightward[box], wanted[box])):
                box.y = max(y, wanted[box])
                y = box.y + box.height + _GAP


def _harm(thing: Thing, link: Fate = "keep") -> int:
    return max(FATES.index(thing.fate), FATES.index(link)) + len(FATES) * thing.loses


def _edge(one: _Box, other: _Box, fate: Fate) -> Markup:
    left, right = sorted((one, other), key=lambda box: box.column)
    start, end = sum(_COLUMNS[left.column][1:]), _COLUMNS[right.column][1]
    middle = (start + end) // 2
    path = f"M{start} {left.anchor:.0f}C{middle} {left.anchor:.0f} {middle} {right.anchor:.0f} {end} {right.anchor:.0f}"
    return tag("path", d=path, data_fate=fate)
