import json
import os
import subprocess

import pytest

from berm.config.inputs import Input, gather_inputs, undeclared
from berm.diagnostics import BermError
from berm.values import to_plain

LAYERS = ["terraform.tfvars", "terraform.tfvars.json", "a.auto.tfvars.json", "b.auto.tfvars", "named"]
NAMES = [f"v{n}" for n in range(len(LAYERS) + 2)]
ENVIRONMENT = {f"TF_VAR_{name}": "environment" for name in NAMES}
ARGUMENTS = [("var", f"{NAMES[-2]}=early"), ("var-file", "named"), ("var", f"{NAMES[-1]}=a=b")]
WINNERS = dict(zip(NAMES, ["environment", *LAYERS, "a=b"], strict=True))


@pytest.fixture
def layered(write):
    """Each source sets one variable fewer than the source before it."""
    files = {
        "main.tf": "".join(f'variable "{name}" {{}}\noutput "{name}" {{ value = var.{name} }}\n' for name in NAMES)
    }
    for position, filename in enumerate(LAYERS, 1):
        values = dict.fromkeys(NAMES[position:], filename)
        native = "".join(f'{name} = "{value}"\n' for name, value in values.items())
        files[filename] = native if filename.endswith(".tfvars") else json.dumps(values)
    return write(files | {"other.tfvars": "not read"})


@pytest.fixture
def module(load):
    return load("""
        variable "text" {}
        variable "sizes" { type = list(number) }
        variable "secret" {
          type      = map(string)
          sensitive = true
        }""").root.module


def shown(diagnostics):
    """Everything that a view could print."""
    return "".join(f"{each} {each.values} {each.range and each.range.source.text}" for each in diagnostics)


def test_precedence(layered, load):
    variables = load({}).root.module.variables
    inputs = gather_inputs(layered, ENVIRONMENT, ARGUMENTS)
    assert {name: given.value(variables[name]) for name, given in inputs.items()} == WINNERS


def test_precedence_in_tofu(layered, tofu):
    command = [tofu, "apply", "-auto-approve", *(f"-{kind}={value}" for kind, value in ARGUMENTS)]
    subprocess.run(command, cwd=layered, env=os.environ | ENVIRONMENT, check=True, capture_output=True)
    outputs = json.loads((layered / "terraform.tfstate").read_text())["outputs"]
    assert {name: output["value"] for name, output in outputs.items()} == WINNERS


def test_text_is_read_by_the_variables_type(module):
    assert Input.typed("[1, 2]").value(module.variables["text"]) == "[1, 2]"
    assert to_plain(Input.typed("[1, 2]").value(module.variables["sizes"])) == [1, 2]
    assert Input.typed("e\u0301").value(module.variables["text"]) == "\u00e9"
    assert Input.of("[1]").value(module.variables["sizes"]) == "[1]"
    with pytest.raises(BermError, match="not UTF-8"):
        Input.typed("\udcff").value(module.variables["text"])


def test_json_strings_are_not_templates(module, write):
    inputs = gather_inputs(write({"terraform.tfvars.json": '{"text": "${a} $${b}"}'}), {}, [])
    assert inputs["text"].value(module.variables["text"]) == "${a} $${b}"


def test_undeclared(module, write):
    directory = write({"terraform.tfvars": "".join(f'{name} = "hunter2"\n' for name in "abcd")})
    diagnostics = undeclared(gather_inputs(directory, {"TF_VAR_quiet": "1"}, [("var", "size=hunter2")]), module)
    assert [each.severity for each in diagnostics] == ["error", "warning", "warning", "warning"]
    assert 'Did you mean "sizes"?' in diagnostics[0].detail
    assert "2 more" in diagnostics[-1].detail
    assert "hunter2" not in shown(diagnostics)


@pytest.mark.parametrize(
    ("argument", "text", "summary"),
    [
        (("var", "hunter2"), "", "Invalid -var option"),
        (("var", "a = hunter2"), "", "Invalid -var option"),
        (("var-file", "absent.tfvars"), "", "Failed to read file"),
        (("var-file", "x.tfvars"), 'variable "a" { default = "hunter2" }', "Variable declaration in .tfvars file"),
        (("var-file", "x.tfvars"), 'a { b = "hunter2" }', 'Unexpected "a" block'),
        (("var-file", "x.tfvars"), 'a = "hunter2"\na = "hunter2"', "Attribute redefined"),
        (("var-file", "x.tfvars"), '# comment\ra = "hunter2"', "Invalid line endings"),
        (("var-file", "x.tfvars"), 'a = "x" hunter2', "Missing newline after argument"),
    ],
)
def test_mistakes_show_no_value(write, argument, text, summary):
    with pytest.raises(BermError) as raised:
        gather_inputs(write({"x.tfvars": text}), {}, [argument])
    assert [each.summary for each in raised.value.diagnostics] == [summary]
    assert "hunter2" not in shown(raised.value.diagnostics)


@pytest.mark.parametrize("text", ['{"a": hunter2}', '{"a": "hunter2', '{"a": "hunter2" "b"}', '["hunter2"]'])
def test_broken_json_shows_no_value(write, text):
    with pytest.raises(BermError) as raised:
        gather_inputs(write({"terraform.tfvars.json": text}), {}, [])
    assert "terraform.tfvars.json:1" in shown(raised.value.diagnostics)
    assert "hunter2" not in shown(raised.value.diagnostics)


@pytest.mark.parametrize(
    "argument", [("var", "secret=hunter2"), ("var", "secret={a=hunter2("), ("var-file", "x.tfvars")]
)
def test_an_invalid_secret_is_not_shown(module, write, argument):
    given = gather_inputs(write({"x.tfvars": "secret = { a = hunter2() }"}), {}, [argument])["secret"]
    with pytest.raises(BermError, match=r"var\.secret") as raised:
        given.value(module.variables["secret"])
    assert "hunter2" not in shown(raised.value.diagnostics)


def test_a_snippet_shows_no_neighbour(module, write):
    inputs = gather_inputs(write({"a.auto.tfvars.json": '\n{"sizes": [1], "secret": "hunter2"}'}), {}, [])
    places = [inputs[name].locate(module.variables[name]) for name in ("sizes", "secret")]
    assert [place.source.lines[1] for place in places] == ["sizes = [1]", "secret = ..."]
    assert [(place.source.filename, place.line) for place in places] == [("a.auto.tfvars.json", 2)] * 2
