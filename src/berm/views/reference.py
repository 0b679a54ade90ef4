"""The reference of a type, and the list of types, as text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from textwrap import fill

from berm.addresses import Mode
from berm.api.reference import Entry, Home, Reference

_WIDTH = 120
_MODES = {"managed": "resource", "data": "data source"}
_HOMES: dict[Home, str] = {
    "native": "Types that berm runs itself:",
    "plugin": "Types that go to the Go plugin:",
    "gone": "Types whose API no longer exists:",
}


def types_text(homes: Mapping[tuple[Mode, str], Home]) -> str:
    modes: dict[Home, dict[str, list[str]]] = {home: defaultdict(list) for home in _HOMES}
    for mode, type in sorted(homes, key=lambda key: (key[1], key[0] != "managed")):
        modes[homes[mode, type]][type].append(_MODES[mode])
    width = max(len(type) for _, type in homes)
    parts = [
        "\n".join([heading, *(f"  {type:<{width}}  {', '.join(kinds)}" for type, kinds in modes[home].items())])
        for home, heading in _HOMES.items()
    ]
    return "\n\n".join([*parts, '"berm docs TYPE" prints the reference of one.'])


def reference_text(page: Reference) -> str:
    parts = [f"{page.type} ({_MODES[page.mode]})" + f": {page.noun}" * bool(page.noun)]
    parts += [fill(remark, _WIDTH) for remark in page.remarks]
    for heading, entries in (("Arguments", page.arguments), ("Attributes", page.attributes)):
        if entries:
            parts.append(_table(heading, list(_rows(entries))))
    if page.timeouts:
        rows = [(action, "string", f'default "{_duration(seconds)}"') for action, seconds in page.timeouts.items()]
        parts.append(_table("Timeouts", rows))
    if page.import_form is not None:
        parts.append(f"Import ID: {page.import_form}" if page.import_form else "It cannot be imported.")
    return "\n\n".join(parts)


def _rows(entries: list[Entry], indent: str = "") -> Iterator[tuple[str, str, str]]:
    for entry in entries:
        yield indent + entry.name, entry.type, "; ".join(entry.facts)
        yield from _rows(entry.members, f"{indent}  ")


def _table(heading: str, rows: list[tuple[str, str, str]]) -> str:
    names, types = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [f"{heading}:"]
    for name, type, facts in rows:
        start = f"  {name:<{names}}  {type:<{types}}  "
        wrapped = fill(facts, _WIDTH, initial_indent=start, subsequent_indent=" " * len(start), break_long_words=False)
        lines.append(wrapped or start.rstrip())
    return "\n".join(lines)


def _duration(seconds: int) -> str:
    return f"{seconds}s" if seconds % 60 else f"{seconds // 60}m"
