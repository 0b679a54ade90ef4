"""A pool finds its secrets in a text, whether it holds few or many."""

import pytest

from berm.values.secrecy import Pool


@pytest.mark.parametrize("count", [3, 3000])
def test_only_a_whole_secret_counts(count):
    pool = Pool()
    pool.add({f"{number:06}-tail" for number in range(count)} | {"short"})
    texts = "000002-tail", "in 000001-tail.", "000002-tai", "short", ""
    assert list(map(pool.occurs_in, texts)) == [True, True, False, False, False]
