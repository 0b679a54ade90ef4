"""`base64gzip` must give tofu's bytes: they are hashed into `user_data`."""

import base64
import gzip
import hashlib
import json
import random
from functools import cache
from pathlib import Path

import pytest

from berm.functions import lookup_function
from tests.support.project import Project

# SHA-256 of tofu's result for each input, shortened.
DIGESTS = json.loads(Path(__file__).with_name("gzip_digests.json").read_text())


def prose(chance, size):
    words = ["".join(chance.choices("etaoinshrdlu-_/", k=chance.randint(1, 9))) for _ in range(400)]
    return " ".join(chance.choices(words, [1 / rank for rank in range(1, 401)], k=size))


def noise(chance, size):
    return base64.b64encode(chance.randbytes(size)).decode()


def crowded(chance, size):
    """More than 128 earlier positions share each hash."""
    return "".join(chance.choices("ab", k=size))


def skewed(chance, size):
    """Rare bytes would get codes longer than the limit."""
    return "".join(chance.choices([chr(40 + n) for n in range(80)], [0.88**n for n in range(80)], k=size))


def wide(chance, size):
    """Hardly compressible, so that short inputs are stored."""
    return "".join(
        chr(chance.choice([chance.randrange(0x4E00, 0x9FFF), chance.randrange(32, 127)])) for _ in range(size)
    )


def run(chance, size):
    return "a" * size


def distant(chance, size):
    """Repeats at the edge of the window, with a few changes."""
    unit = noise(chance, 32768)[: 32768 - chance.choice([0, 0, 1, 100, 262])]
    letters = list((unit * (size // len(unit) + 1))[:size])
    for position in chance.sample(range(size), size // 40):
        letters[position] = "!"
    return "".join(letters)


KINDS = {kind.__name__: kind for kind in (prose, noise, crowded, skewed, wide, run, distant)}


@cache
def sample(name):
    kind, size = name.split("-")
    return KINDS[kind](random.Random(name), int(size))[: int(size)]


def digest(encoded):
    return hashlib.sha256(encoded.encode()).hexdigest()[:16]


def tofu_digests(tofu, folder, names):
    for name in names:
        (folder / name).write_bytes(sample(name).encode())
    query = f"jsonencode({{for name in {json.dumps(names)}: name => substr(sha256(base64gzip(file(name))), 0, 16)}})"
    printed = Project(folder, tool=tofu).run("console", stdin=query)
    return json.loads(printed.json())


@pytest.mark.parametrize("kind", KINDS)
def test_bytes_are_those_of_tofu(kind):
    names = [name for name in DIGESTS if name.startswith(kind)]
    assert names
    for name in names:
        encoded = lookup_function("base64gzip").call([sample(name)])
        assert gzip.decompress(base64.b64decode(encoded)).decode() == sample(name), name
        assert digest(encoded) == DIGESTS[name], name


def test_digests_come_from_tofu(tofu, tmp_path):
    assert tofu_digests(tofu, tmp_path, list(DIGESTS)) == DIGESTS
