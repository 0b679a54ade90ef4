"""A DEFLATE (RFC 1951) encoder that makes the same choices as Go's at its default level.

zlib's output is as valid but not the same, and the result of `base64gzip` is hashed into a server's `user_data`.
Every constant and tie-break here therefore decides whether someone's servers are replaced.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby, islice
from operator import add

# How matches are looked for.
_WINDOW = 32768
_SHORTEST, _LONGEST = 4, 258
_SHORTEST_REACH = 4096  # how far back a match of the shortest length may lie
_GOOD_ENOUGH = 128  # a match this long ends the search
_NO_SECOND_LOOK = 16  # a match this long is taken without trying the next position
_CANDIDATES = 128  # only the latest positions with the same hash are considered
_HASH_FACTOR, _HASH_BITS = 0x1E35A7BD, 17

_TOKENS_PER_BLOCK = 16384
_END_OF_BLOCK = 256
_FIXED_LITERALS = dict(enumerate([8] * 144 + [9] * 112 + [7] * 24 + [8] * 8))
_FIXED_DISTANCES = dict.fromkeys(range(30), 5)
_HEADER_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)

# Bits are strings of "0" and "1", in the order in which they are written.
_Symbol = tuple[int, str]  # with its extra bits
_Token = tuple[int, int]  # a length and a distance, or a literal byte and 0


class _Matcher:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._base = 0  # Go holds two windows at a time, and has forgotten what lies before them
        # For each position, the first that may be matched; itself, if none has the same hash.
        self._horizon = array("l")
        seen: defaultdict[int, array[int]] = defaultdict(lambda: array("l"))
        word = int.from_bytes(data[: _SHORTEST - 1])
        for position, byte in enumerate(data[_SHORTEST - 1 :]):
            word = (word << 8 | byte) & 0xFFFFFFFF
            same = seen[(word * _HASH_FACTOR & 0xFFFFFFFF) >> 32 - _HASH_BITS]
            same.append(position)
            self._horizon.append(same[-_CANDIDATES - 1] if len(same) > _CANDIDATES else same[0])

    def best(self, position: int) -> _Token:
        """The nearest of the longest matches; (0, 0) if there is none. Positions must be asked in order."""
        data = self._data
        if position >= len(self._horizon) or self._horizon[position] == position:
            return 0, 0
        while position + _SHORTEST + _LONGEST > self._base + 2 * _WINDOW < len(data):
            self._base += _WINDOW
        earliest = max(self._horizon[position], position - _WINDOW, self._base)
        ahead = data[position : position + _LONGEST]
        best, wanted, found = (0, 0), _SHORTEST, position
        while wanted <= min(len(ahead), _GOOD_ENOUGH):
            found = data.rfind(ahead[:wanted], earliest, found + wanted - 1)
            if found < 0:
                break
            differing = int.from_bytes(ahead) ^ int.from_bytes(data[found : found + len(ahead)])
            length = len(ahead) - (differing.bit_length() + 7) // 8
            if length > _SHORTEST or position - found <= _SHORTEST_REACH:
                best = length, position - found
            wanted = length + 1
        return best


def _tokens(data: bytes) -> Iterator[_Token]:
    """Lazy matching: a match gives way to a longer one that starts a byte later."""
    best = _Matcher(data).best
    position, match = 0, best(0)
    while position < len(data):
        following = best(position + 1) if match[0] < _NO_SECOND_LOOK else (0, 0)
        if match[0] and following[0] <= match[0]:
            yield match
            position += match[0]
            match = best(position)
        else:
            yield data[position], 0
            position, match = position + 1, following


def _bits(number: int, count: int) -> str:
    return f"{number:0{count}b}"[::-1] if count else ""


def _bucket(number: int, precision: int) -> _Symbol:
    """Lengths and distances are coded as their leading bits, with the rest spelled out."""
    extra = max(number.bit_length() - precision - 1, 0)
    return (extra << precision) + (number >> extra), _bits(number & (1 << extra) - 1, extra)


@cache
def _length_symbol(length: int) -> _Symbol:
    symbol, extra = (28, "") if length == _LONGEST else _bucket(length - 3, 2)
    return _END_OF_BLOCK + 1 + symbol, extra


def _code_lengths(counts: Counter[int], limit: int) -> dict[int, int]:
    """The package-merge algorithm. Of equal weights, a package comes before a symbol, and symbols keep their order."""
    symbols = sorted(counts, key=lambda symbol: (counts[symbol], symbol))
    if len(symbols) <= 2:
        return dict.fromkeys(symbols, 1)
    leaves = [(counts[symbol], True) for symbol in symbols]
    levels = [leaves]
    for _ in range(min(limit, len(symbols) - 1) - 1):
        weights = [weight for weight, _ in levels[-1]]
        levels.append(sorted(leaves + [(weight, False) for weight in map(add, weights[::2], weights[1::2])]))
    lengths: Counter[int] = Counter()
    taken = 2 * len(symbols) - 2
    for level in reversed(levels):
        taken_leaves = sum(is_leaf for _, is_leaf in level[:taken])
        lengths.update(symbols[:taken_leaves])
        taken = 2 * (taken - taken_leaves)
    return lengths


def _codes(lengths: dict[int, int]) -> dict[int, str]:
    codes = {}
    code = previous = 0
    for length, symbol in sorted((length, symbol) for symbol, length in lengths.items()):
        code <<= length - previous
        codes[symbol] = f"{code:0{length}b}"
        code, previous = code + 1, length
    return codes


def _run_lengths(lengths: list[int]) -> Iterator[_Symbol]:
    for length, run in groupby(lengths):
        left = len(list(run))
        if length:
            yield length, ""
            left -= 1
        while left >= 3:
            symbol, fewest, extra = (16, 3, 2) if length else (18, 11, 7) if left >= 11 else (17, 3, 3)
            repeats = min(left, fewest + (1 << extra) - 1)
            yield symbol, _bits(repeats - fewest, extra)
            left -= repeats
        yield from [(length, "")] * left


def _dynamic_header(literals: dict[int, int], distances: dict[int, int]) -> str:
    listed = [lengths.get(symbol, 0) for lengths in (literals, distances) for symbol in range(max(lengths) + 1)]
    runs = list(_run_lengths(listed))
    lengths = _code_lengths(Counter(symbol for symbol, _ in runs), 7)
    count = max(4, *(_HEADER_ORDER.index(symbol) + 1 for symbol in lengths))
    codes = _codes(lengths)
    return (
        _bits(max(literals) - _END_OF_BLOCK, 5)
        + _bits(max(distances), 5)
        + _bits(count - 4, 4)
        + "".join(_bits(lengths.get(symbol, 0), 3) for symbol in _HEADER_ORDER[:count])
        + "".join(codes[symbol] + extra for symbol, extra in runs)
    )


def _coded_block(tokens: list[_Token]) -> tuple[str, int]:
    """With fixed or dynamic codes, whichever is shorter; and the size that Go reckons for it."""
    heads = [_length_symbol(value) if distance else (value, "") for value, distance in tokens] + [(_END_OF_BLOCK, "")]
    tails = {distance: _bucket(distance - 1, 1) for _, distance in tokens if distance}
    literal_counts = Counter(symbol for symbol, _ in heads)
    # A block without matches still describes one distance code, and its size is reckoned as if that were used once.
    distance_counts = Counter(tails[distance][0] for _, distance in tokens if distance) or Counter([0])

    def spell(header: str, literals: dict[int, int], distances: dict[int, int]) -> tuple[str, int]:
        literal_codes, distance_codes = _codes(literals), _codes(distances)
        endings = {0: ""} | {distance: distance_codes[symbol] + extra for distance, (symbol, extra) in tails.items()}
        pairs = zip(heads, [*tokens, (0, 0)], strict=True)
        bits = header + "".join([literal_codes[symbol] + extra + endings[token[1]] for (symbol, extra), token in pairs])
        return bits, len(bits) + (0 if tails else distances[0])

    literals, distances = _code_lengths(literal_counts, 15), _code_lengths(distance_counts, 15)
    fixed = spell("010", _FIXED_LITERALS, _FIXED_DISTANCES)
    dynamic = spell("001" + _dynamic_header(literals, distances), literals, distances)
    return dynamic if dynamic[1] < fixed[1] else fixed


def _stored_block(pending: str, data: bytes, *, last: bool = False) -> str:
    """`pending` is the unfinished byte before the block."""
    start = pending + ("100" if last else "000")
    body = _bits(len(data), 16) + _bits(len(data) ^ 0xFFFF, 16) + "".join(_bits(byte, 8) for byte in data)
    return start + "0" * (-len(start) % 8) + body


def deflate(data: bytes) -> bytes:
    output = bytearray()

    def write(bits: str) -> str:
        whole = len(bits) // 8 * 8
        output.extend(int(bits[:whole][::-1] or "0", 2).to_bytes(whole // 8, "little"))
        return bits[whole:]

    pending, start = "", 0
    tokens = _tokens(data)
    while block := list(islice(tokens, _TOKENS_PER_BLOCK)):
        size = sum(value if distance else 1 for value, distance in block)
        bits, cost = _coded_block(block)
        store = size <= 0xFFFF and (size + 5) * 8 < cost
        pending = write(_stored_block(pending, data[start : start + size]) if store else pending + bits)
        start += size
    # The peers flush the stream and then close it; each step adds an empty block.
    write(_stored_block(pending, b"") + _stored_block("", b"", last=True))
    return bytes(output)
