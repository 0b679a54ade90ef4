"""Makes the output of berm and of its peers comparable."""

import re

LOOKS = {"1": "bold", "4": "underline", "31": "red", "32": "green", "33": "yellow", "36": "cyan", "90": "gray"}


def as_seen(text):
    """Turns colour codes into `«red|text»`, so that two outputs are equal if a terminal shows them alike."""
    runs, looks = [], frozenset()
    for position, part in enumerate(re.split(r"\x1b\[(\d+)m", text)):
        if position % 2:
            looks = frozenset() if part == "0" else looks | {LOOKS[part]}
            continue
        for piece in filter(None, re.split("(\n)", part)):
            shown = frozenset() if piece == "\n" else looks
            if runs and runs[-1][0] == shown:
                runs[-1][1] += piece
            else:
                runs.append([shown, piece])
    return "".join(f"«{' '.join(sorted(looks))}|{piece}»" if looks else piece for looks, piece in runs)
