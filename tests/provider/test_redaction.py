"""What a diff shows of two texts. In each sample, every "hunter" must be masked, and every "seen" must stay."""

import json
import random
from pathlib import Path

import pytest

from berm.provider.changed_lines import changed_lines

SAMPLES = (Path(__file__).parent / "secrets_in_text.txt").read_text().split("\n====\n")


def shown(before, after):
    texts = (text if isinstance(text, str) else json.dumps(text) for text in (before, after))
    rows = changed_lines(*texts).rows
    return [row if isinstance(row, int) else "-+"[row[0] == "create"] + row[1] for row in rows]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
def test_secrets_go_and_the_rest_stays(sample, newline):
    text = "\n".join(shown("", sample.replace("\n", newline)))
    assert "hunter" not in text
    assert text.count("seen") == sample.count("seen")


@pytest.mark.parametrize(
    ("before", "after", "rows"),
    [
        ("a\nb\nc\nd", "a\nB\nc\nd", [1, "-b", "+B", 2]),
        ("a\r\nb\r\n", "a\nb", []),
        ("token: a", "token: b", ["-token: (hidden)", "+token: (hidden)"]),
        ("token: |\n  a\n  b\n  c", "token: |\n  a\n  x\n  y", [2, "-  (hidden)", "+  (hidden)"]),
        ("token: |\n  hunter", "motd: |\n  hunter", ["-token: (hidden)", "+motd: |", 1]),
        ("hunter\na\nb", "a\nb\nhunter", ["-(same text)", 2, "+(same text)"]),
        ("hunter", "if a\n  hunter", ["-(same text)", "+if a", "+  (same text)"]),
        ("run hunter", "run hunter \\\n -v", ["-(same text)", "+(same text) \\", "+ -v"]),
        ({"id": "hunter", "name": "hunter", "port": 1}, {"id": "hunter", "name": "hunter", "port": 2},
         [2, "-.port = 1", "+.port = 2"]),
        (["hunter", "hunter"], ["a", "hunter", "hunter"], ['+[0] = "a"', 2]),
        ({"a b": "hunter\nx\nhunter"}, {"a b": "hunter\ny\nhunter"}, [1, '-["a b"] = "x"', '+["a b"] = "y"', 1]),
        ({"a": {"x": "hunter"}}, {"b": {"x": "hunter"}}, ["-.a.x = (same text)", "+.b.x = (same text)"]),
        ([["a", "hunter"], ["b"]], [["a"], ["hunter", "b"]],
         [1, "-[0][1] = (same text)", "-[1][0] = (same text)", "+[1][0] = (same text)", "+[1][1] = (same text)"]),
        ({"a": True, "b": False}, {"a": False, "b": False}, ["-.a = true", "+.a = false", 1]),
        ({"a": "hunter"}, {"a": ["hunter", 1]}, ["-.a = (same text)", "+.a[0] = (same text)", "+.a[1] = 1"]),
        ({"tokens": {"hunter": 1}}, {"tokens": {"hunter": 2}}, ["-.tokens = (hidden)", "+.tokens = (hidden)"]),
        ({"name": "TOKEN", "value": "hunter"}, {"name": "A", "value": "hunter"},
         ['-.name = "TOKEN"', '+.name = "A"', 1]),
        ('#cloud-config\n{"a": "hunter", "b": 1}', '#cloud-config\n{"b":2,"a":"hunter"}', [2, "-.b = 1", "+.b = 2"]),
        ('{\n"a": "hunter"\n}', '{\n"a": "hunter"\n}}', [2, "-}", "+}}"]),
        ('{"a": 1}', '{ "a" : 1 }', []),
        ("", "[" * 5000 + "]" * 5000, ["+" + "[" * 5000 + "]" * 5000]),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
def test_only_what_changed_is_shown(before, after, rows):
    assert shown(before, after) == rows


def test_no_edit_is_lost_and_no_other_line_is_shown():
    chance, pieces = random.Random(1), "\n".join(SAMPLES).splitlines()
    for _ in range(300):
        old = [f"{line} §{number}" for number, line in enumerate(chance.sample(pieces, 7))]
        new = chance.sample(old, 7) if chance.random() < 0.5 else list(old)
        at = chance.randrange(7)
        edited, new[at] = new[at][-2:], chance.choice(pieces) + " new"
        rows = [row for row in shown("\n".join(old), "\n".join(new)) if isinstance(row, str)]
        assert {row[0] for row in rows} == {"-", "+"}
        assert all(row.endswith(edited) for row in rows if "§" in row), (old, new)
