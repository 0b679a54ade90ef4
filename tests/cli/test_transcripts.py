from pathlib import Path

import pytest

from tests.cli.transcripts import check, parse, perform

TRANSCRIPTS = sorted((Path(__file__).parent / "transcripts").glob("*.txt"))
each_transcript = pytest.mark.parametrize("path", TRANSCRIPTS, ids=lambda path: path.stem)


def replay(project, path):
    files, steps = parse(path.read_text())
    for name, text in files.items():
        project.write(text, name)
    for step in steps:
        check(step, perform(project, step))


@each_transcript
def test_berm_follows(project, path):
    replay(project, path)


@each_transcript
def test_tofu_follows(project, tofu, path):
    replay(project.using(tofu), path)
