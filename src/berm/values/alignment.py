"""Which elements of two sequences belong on one line of a diff."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence

Pair = tuple[int | None, int | None]
Keys = Sequence[Hashable]

# An exact answer takes a bit for each pair of elements. Past this many, the sequences are first cut at anchors.
_EXACT_PAIRS = 1 << 24


def align(before: Keys, after: Keys, related: Callable[[int, int], bool]) -> Iterator[Pair]:
    """Indices, with None on the side that lacks an element. Elements that are `related` change in place."""
    old = new = 0
    for kept in (*common_subsequence(before, after), object()):
        while True:
            old_differs = old < len(before) and before[old] != kept
            new_differs = new < len(after) and after[new] != kept
            if new_differs and old < len(before) and related(old, new):
                yield old, new
                old, new = old + 1, new + 1
            elif old_differs:
                yield old, None
                old += 1
            elif new_differs:
                yield None, new
                new += 1
            else:
                break
        if new < len(after):
            yield old if old < len(before) else None, new
            old, new = old + 1, new + 1


def align_unordered(before: Keys, after: Keys) -> Iterator[Pair]:
    """What was there, in its order, and then what is added."""
    places: dict[Hashable, list[int]] = {}
    for index in reversed(range(len(after))):
        places.setdefault(after[index], []).append(index)
    for index, key in enumerate(before):
        yield index, places[key].pop() if places.get(key) else None
    for index in sorted(index for left in places.values() for index in left):
        yield None, index


def common_subsequence(before: Keys, after: Keys, *, may_cut: bool = True) -> list[Hashable]:
    """The longest one, unless both sequences have thousands of elements between their first and last difference."""
    shortest = min(len(before), len(after))
    head = next((index for index in range(shortest) if before[index] != after[index]), shortest)
    tail = next((index for index in range(shortest - head) if before[~index] != after[~index]), shortest - head)
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    middle: list[Hashable] = []
    if len(old) * len(new) <= _EXACT_PAIRS:
        middle = _longest(old, new)
    elif may_cut:
        old_start = new_start = 0
        for old_end, new_end in (*_anchors(old, new), (len(old), len(new))):
            middle += common_subsequence(old[old_start:old_end], new[new_start:new_end], may_cut=False)
            middle += old[old_end : old_end + 1]
            old_start, new_start = old_end + 1, new_end + 1
    return [*before[:head], *middle, *before[len(before) - tail :]]


def _longest(before: Keys, after: Keys) -> list[Hashable]:
    """The usual table, with each row held in one integer: a zero bit is where the length grows."""
    shared = set(before).intersection(after)
    if not shared:
        return []
    places = dict.fromkeys(shared, 0)
    for index, key in enumerate(before):
        if key in shared:
            places[key] |= 1 << index
    full = (1 << len(before)) - 1
    rows = [full]
    for key in after:
        row = rows[-1]
        matched = row & places.get(key, 0)
        rows.append(((row + matched) | (row - matched)) & full)

    found = []
    old, new = len(before), len(after)
    length = old - rows[-1].bit_count()
    while length:
        if before[old - 1] == after[new - 1]:
            found.append(before[old - 1])
            old, new, length = old - 1, new - 1, length - 1
        elif old - (rows[new - 1] & ((1 << old) - 1)).bit_count() == length:
            new -= 1
        else:
            old -= 1
    return found[::-1]


def _anchors(before: Keys, after: Keys) -> list[tuple[int, int]]:
    """Pairs the n-th occurrence of each element on both sides, and keeps the most pairs that do not cross."""
    places = {occurrence: index for index, occurrence in enumerate(_occurrences(after))}
    ends: list[int] = []  # for each length, the earliest place in `after` where a chain that long ends
    last: list[int] = []  # the place in `before` of that end
    links: dict[int, tuple[int, int]] = {}
    for index, occurrence in enumerate(_occurrences(before)):
        if (place := places.get(occurrence)) is not None:
            length = bisect_left(ends, place)
            links[index] = place, last[length - 1] if length else -1
            ends[length : length + 1], last[length : length + 1] = [place], [index]
    chain = []
    index = last[-1] if last else -1
    while index >= 0:
        chain.append((index, links[index][0]))
        index = links[index][1]
    return chain[::-1]


def _occurrences(keys: Keys) -> Iterator[tuple[Hashable, int]]:
    seen: Counter[Hashable] = Counter()
    for key in keys:
        seen[key] += 1
        yield key, seen[key]
