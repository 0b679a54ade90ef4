"""After any history of edits and failures, the state knows every object, and one good apply finishes the job."""

import os
import random

import pytest

from tests.support.graphs import random_history, render


def assert_state_matches(project, cloud):
    stored = project.instances().values() if project.state_path.exists() else ()
    assert sorted(each["attributes"]["id"] for each in stored) == sorted(cloud.objects)


@pytest.mark.parametrize("seed", range(int(os.environ.get("BERM_TEST_SEEDS", 40))))
def test_apply_converges(seed, project, cloud):
    chance = random.Random(seed)
    cloud.fails = lambda step, value: step != "read" and chance.random() < 0.2
    for blocks in random_history(seed, 5):
        for name, text in render(blocks, "fake_thing").items():
            project.write(text, name)
        if cloud.objects and chance.random() < 0.3:
            del cloud.objects[chance.choice(list(cloud.objects))]
        result = project.apply(code=None)
        assert result.text.count("Error:") == result.text.count("Error: The cloud refused"), result.text
        assert_state_matches(project, cloud)

    cloud.fails = lambda step, value: False
    project.apply()
    project.assert_no_changes()
    assert_state_matches(project, cloud)
    repetitions = [1 if block.repetition is None else block.repetition for block in blocks.values()]
    assert len(cloud.objects) == sum(len(each) if isinstance(each, tuple) else each for each in repetitions)
    project.destroy()
    assert cloud.objects == {}
