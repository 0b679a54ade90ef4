import pytest

from berm.durations import seconds


@pytest.mark.parametrize(
    ("text", "wanted"),
    {"0": 0, "+1m30s": 90, "1.5h": 5400, ".5s": 0.5, "2.ms": 0.002, "1\xb5s1\u03bcs1us": 3e-6}.items(),
)
def test_a_duration(text, wanted):
    assert seconds(text) == wanted


@pytest.mark.parametrize("text", ["", "5", "-1s", "1d", "s", "1 s", "1s\n", "\u0663s", "1111s" * 40 + "x"])
def test_no_time_to_wait(text):
    assert seconds(text) is None
