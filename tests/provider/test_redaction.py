"""In each sample, every "hunter" must be masked, and every "seen" must stay."""

import json
import random
from pathlib import Path

import pytest

from berm.provider.redaction import masked

SAMPLES = (Path(__file__).parent / "secrets_in_text.txt").read_text().split("\n====\n")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
def test_secrets_go_and_the_rest_stays(sample, newline):
    shown, hidden = masked(sample.replace("\n", newline))
    assert "hunter" not in shown
    assert shown.count("seen") == sample.count("seen")
    assert "".join(hidden).count("hunter") == sample.count("hunter")


def test_json_stays_json():
    document = {"db": {"password": 1234, "port": 5432}, "env": [{"name": "API_TOKEN", "value": "x"}]}
    expected = {"db": {"password": "(hidden)", "port": 5432}, "env": [{"name": "API_TOKEN", "value": "(hidden)"}]}
    assert json.loads(masked(json.dumps(document))[0]) == expected


def test_no_edit_is_lost():
    """Whatever is not shown is among the hidden parts, whose digest tells that it changed."""
    chance, pieces = random.Random(1), "\n".join(SAMPLES).splitlines()
    for _ in range(500):
        lines = ["#!/bin/sh", *chance.sample(pieces, 6)]
        lines[chance.randrange(7)] += " §"
        shown, hidden = masked("\n".join(lines))
        assert (shown + "".join(hidden)).count("§") == 1, lines
