"""Random histories of edits, played by OpenTofu and by berm."""

import os

import pytest

from tests.support.graphs import random_history, render
from tests.support.histories import Player, Step
from tests.support.project import Project


@pytest.mark.parametrize("seed", range(int(os.environ.get("BERM_TEST_SEEDS", 15))))
def test_berm_does_what_opentofu_does(seed, tmp_path, tofu):
    peer, berm = Player(Project(tmp_path / "tofu", tool=tofu)), Player(Project(tmp_path / "berm"))
    steps = [Step(render(blocks), "apply", []) for blocks in random_history(seed, 4)]
    for step in [*steps, Step({}, "apply -destroy", [])]:
        expected, observed = peer.play(step), berm.play(step)
        if "error Cycle" in expected:  # stored dependencies contradict the configuration, which berm resolves
            assert "apply exit 0" in observed
            break
        berm.check(step._replace(expected=expected), observed)
