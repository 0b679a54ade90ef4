"""The formatter gives tofu's layout, is idempotent, and keeps meaning."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
from msgspec import Struct

from berm.diagnostics import BermError, Range, Source
from berm.hcl import parse_file
from berm.hcl.constructors import Parentheses
from berm.hcl.formatting import format_source
from berm.hcl.parser import NativeBody
from tests.support.expressions import load_cases
from tests.support.mutations import mutate, scramble
from tests.support.random_expressions import random_expression

HERE = Path(__file__).parent
SAMPLE, FORMATTED = ((HERE / "formatting" / name).read_text(encoding="utf-8") for name in ("sample.in", "sample.out"))
EXPRESSIONS = [case.expression for case in load_cases(*sorted((HERE / "cases").glob("*.txt")))]


def formatted(text):
    return format_source(Source("main.tf", text))


def shape(node):
    """The syntax tree without places, parentheses, or quotes around a lone interpolation."""
    if isinstance(node, Parentheses):
        return shape(node.inner)
    if isinstance(node, NativeBody):
        # The formatter brings old spellings of a variable's type up to date.
        return shape([each for each in node.attributes.values() if each.name != "type"]), shape(node.blocks)
    if isinstance(node, Range):
        return None
    if isinstance(node, Struct):
        return type(node), [shape(getattr(node, field)) for field in node.__struct_fields__]
    return [shape(each) for each in node] if isinstance(node, (list, tuple)) else node


def meaning(text):
    return shape(parse_file(Source("main.tf", text)))


def valid_files(seed, attempts):
    random = Random(seed)
    for _ in range(attempts):
        expression = random.choice([random.choice(EXPRESSIONS), random_expression(random, depth=2)])
        text = random.choice([SAMPLE, f"a = {expression}\n", f'b {{\nlong = "${{{expression}}}" # c\nd = 1\n}}\n'])
        with suppress(BermError):
            text = mutate(random, text) if random.random() < 0.7 else text
            meaning(text)
            yield scramble(random, text) if random.random() < 0.5 else text


def differences(tofu, folder, texts):
    """Files that tofu would damage, or would change again, are left out."""
    paths = [folder / f"{number}.tf" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    passes = []
    for _ in range(2):
        subprocess.run([tofu, "fmt", folder], capture_output=True)
        passes.append([path.read_bytes().decode() for path in paths])
    found = []
    for text, first, second in zip(texts, *passes, strict=True):
        with suppress(BermError):
            if first == second and meaning(first) == meaning(text) and formatted(text) != first:
                found.append((text, first, formatted(text)))
    return found


def test_sample():
    assert formatted(SAMPLE) == FORMATTED


def test_the_sample_holds_for_tofu(tofu):
    assert subprocess.check_output([tofu, "fmt", "-"], input=SAMPLE, encoding="utf-8") == FORMATTED


def test_spacing_makes_no_difference():
    random = Random(1)
    assert {formatted(scramble(random, SAMPLE)) for _ in range(20)} == {FORMATTED}


@pytest.mark.parametrize("seed", range(3))
def test_formatting_is_idempotent_and_keeps_meaning(seed):
    texts = list(valid_files(seed, 500))
    assert len(texts) > 200
    for text in texts:
        once = formatted(text)
        assert formatted(once) == once, text
        assert meaning(once) == meaning(text), text


def is_valid(text):
    with suppress(BermError):
        return bool(meaning(text))
    return False


def verdicts_that_differ(tofu, folder, seed, count):
    random = Random(seed)
    lines = [f"a = {expression}\n" for expression in EXPRESSIONS]
    texts = [mutate(random, SAMPLE if random.random() < 0.2 else random.choice(lines)) for _ in range(count)]
    texts = [text + "\n" for text in texts]  # on purpose, only tofu needs one after a heredoc at the very end
    for number, text in enumerate(texts):
        (folder / f"{number}.tf").write_bytes(text.encode())
    errors = subprocess.run([tofu, "fmt", "-no-color", "-write=false"], cwd=folder, capture_output=True).stderr
    refused = set(map(int, re.findall(rb"on (\d+)\.tf line", errors)))
    return [(text, is_valid(text)) for number, text in enumerate(texts) if is_valid(text) == (number in refused)]


def test_tofu_refuses_the_same_files(tofu, tmp_path):
    assert verdicts_that_differ(tofu, tmp_path, 1, 1500) == []


def test_random_files_agree_with_tofu(tofu, tmp_path):
    assert differences(tofu, tmp_path, list(valid_files(1, 1500))) == []
