"""Files as people really save them work, or are refused with the cause."""

import pytest

FILES = {
    "main.tf": '# é\nvariable "a" {}\nvariable "b" {}\noutput "c" {\n  value = [var.a, var.b, local.d]\n}\n',
    "more.tf.json": '{\n  "locals": {"d": "é"}\n}\n',
    "terraform.tfvars": "a = {\n  x = 1.5 # é\n}\n",
    "terraform.tfvars.json": '{\n  "b": [true]\n}\n',
}
HABITS = {
    "byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "decomposed accents": lambda text: text.replace("é", "e\u0301"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_habits(project, habit):
    for name, text in FILES.items():
        (project.directory / name).write_bytes(HABITS[habit](text).encode())
    project.apply()
    assert project.outputs() == {"c": [{"x": 1.5}, [True], "é"]}


def test_a_heredoc_can_end_the_file(project):
    project.write('variable "a" {}\noutput "b" { value = var.a }').write("a = <<A\nx\nA", "terraform.tfvars").apply()
    assert project.outputs() == {"b": "x\n"}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("main.tf", b"locals {\na = <<A \nA\n}\n", "not even spaces"),
        ("main.tf", "locals {}\n".encode("utf-16"), "UTF-8"),
        ("main.tf", b"# a\rlocals {}\r", "carriage return"),
        ("main.tf.json", b"// a\n{}", "JSON has no comments"),
        ("main.tf.json", b'{\n# a\n"locals": {}}', "JSON has no comments"),
        ("main.tf.json", b'{"locals": {},}', "comma after the last item"),
    ],
)
def test_refusals_name_the_cause(project, name, data, cause):
    (project.directory / name).write_bytes(data)
    assert cause in project.run("validate", code=1).text
