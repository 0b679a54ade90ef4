"""The cases in cases/*.txt. To record tofu's result for each again, run `python -m tests.functions.test_cases`."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest

from berm.functions import Functions
from tests.support.expressions import load_cases, run_berm, run_tofu

CASE_FILES = sorted(Path(__file__).with_name("cases").glob("*.txt"))
PROVIDER = 'terraform {\nrequired_providers {\nterraform = { source = "terraform.io/builtin/terraform" }\n}\n}\n'

# What the cases of the file functions read.
FILES = {
    "hello.txt": "héllo\n".encode(),
    "windows.txt": "\ufeffa\r\ne\u0301".encode(),
    "binary.bin": bytes(range(256)),
    "hosts.tftpl": b"%{ for name, address in hosts ~}\n${address} ${upper(name)}\n%{ endfor ~}\n",
    "countdown.tftpl": b'%{ for _ in range(signum(n)) }.${templatefile("countdown.tftpl", { n = n - 1 })}%{ endfor }',
    **dict.fromkeys(["sub/a.txt", "sub/b.md", "sub/.hidden", "sub/[x].txt", "sub/deep/c.txt"], b""),
}


def with_files(folder):
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def planning(folder):
    return Functions(folder, {}, plan_time="2030-01-02T03:04:05Z", applying=False)


@pytest.mark.parametrize("path", CASE_FILES, ids=lambda path: path.stem)
def test_cases(path, tmp_path):
    functions = planning(with_files(tmp_path))
    cases = load_cases(path)
    assert {case.expression: run_berm(case.expression, functions.get) for case in cases} == dict(cases)


def test_every_function_has_a_case(tmp_path):
    called = {name for case in load_cases(*CASE_FILES) for name in re.findall(r"([\w:]+)\(", case.expression)}
    assert {name.removeprefix("core::") for name in planning(tmp_path).names()} <= called


def tofu_results(tofu, folder):
    expressions = [case.expression for case in load_cases(*CASE_FILES)]
    return dict(zip(expressions, run_tofu(tofu, expressions, with_files(folder), PROVIDER), strict=True))


def test_expected_results_come_from_tofu(tofu, tmp_path):
    assert tofu_results(tofu, tmp_path) == dict(load_cases(*CASE_FILES))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = tofu_results(shutil.which("tofu"), Path(scratch))
    for path in CASE_FILES:
        path.write_text("".join(f"{code}\n=> {results[code]}\n" for code, _ in load_cases(path)), encoding="utf-8")
