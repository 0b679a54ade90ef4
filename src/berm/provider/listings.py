"""Lists in messages, cut short where they are long."""

from collections.abc import Sequence

MOST_LINES = 10


def in_sentence(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + " and more" * (len(names) > most)


def as_lines(entries: Sequence[str]) -> list[str]:
    return [f"  - {entry}" for entry in entries[:MOST_LINES]] + ["  and more"] * (len(entries) > MOST_LINES)
