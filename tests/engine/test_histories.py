"""berm does at each step of a history what OpenTofu does."""

import os
from pathlib import Path

import pytest

from tests.support.histories import Player, format_history, parse_history

FILES = sorted(Path(__file__).with_name("histories").glob("*.txt"))
each_history = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


@each_history
def test_opentofu_gives_what_is_recorded(path, project, tofu):
    steps = parse_history(path.read_text())
    player = Player(project.using(tofu))
    observed = [step._replace(expected=player.play(step)) for step in steps]
    if os.environ.get("BERM_TEST_RECORD"):
        path.write_text(format_history(observed))
    assert observed == parse_history(path.read_text())


@each_history
def test_berm_gives_the_same(path, project):
    player = Player(project)
    for step in parse_history(path.read_text()):
        player.check(step, player.play(step))
