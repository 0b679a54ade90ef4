"""No damage to a file gives anything but a result or a message with a place."""

import json
from contextlib import contextmanager
from random import Random

import pytest

from berm.diagnostics import BermError, Source
from berm.hcl import Context, parse_expression, parse_template
from tests.config.test_cases import CASES
from tests.hcl.test_formatting import EXPRESSIONS
from tests.support.expressions import LocalScope
from tests.support.mutations import mutate
from tests.support.random_expressions import random_expression

NATIVE = """
variable "a" {
  type    = map(object({ b = optional(list(string), ["c"]) }))
  default = { d = {} }
  validation {
    condition     = length(var.a) > 0
    error_message = "Not ${jsonencode(var.a)}."
  }
}
locals {
  e = <<-EOT
    %{ for k, v in var.a ~}
    ${k}: ${join(",", v.b)}
    %{ endfor }
  EOT
}
resource "terraform_data" "f" {
  for_each = { for k, v in var.a : k => v.b[*] if k != "" }
  input    = [each.value[0], local.e, 1.5e2 % 7]
  lifecycle { ignore_changes = [input[0]] }
}
output "g" { value = values(terraform_data.f).*.input }
"""
JSON = json.dumps(
    {
        "//": "comment",
        "variable": {"a": {"type": "map(any)", "default": {"d": {"b": [1.5, None, "é😀"]}}}},
        "locals": [{"e": '%{ for k, v in var.a }${k}\n${"\\"é😀"}%{ endfor }'}],
        "resource": {
            "terraform_data": {
                "f": {
                    "count": "${length(var.a)}",
                    "input": {"${local.e}": True},
                    "lifecycle": {"ignore_changes": "all"},
                }
            }
        },
        "output": {"g": {"value": "${terraform_data.f[*].input}", "depends_on": ["terraform_data.f"]}},
    }
)
FILES = {
    "main.tf": NATIVE,
    "main.tf.json": JSON,
    "terraform.tfvars": 'a = {\n  x = { b = ["y", 1] } # z\n}\n',
    "terraform.tfvars.json": '{"a": {"x": {"b": ["y", 1]}}}',
}


@contextmanager
def only_messages(source):
    try:
        yield
    except BermError as failed:
        for diagnostic in failed.diagnostics:
            assert 0 <= diagnostic.range.start <= diagnostic.range.end <= len(source.text), source.text


@pytest.mark.parametrize("parse", [parse_expression, parse_template])
def test_expressions_and_templates(parse, seed=1):
    random = Random(seed)
    for _ in range(4000):
        code = random.choice([random.choice(EXPRESSIONS), random_expression(random, depth=2)])
        source = Source("case", mutate(random, code if parse is parse_expression else f"a ${{{code}}}\n{code}"))
        with only_messages(source):
            parse(source).evaluate(Context(LocalScope()))


@pytest.mark.parametrize("name", FILES)
def test_files_through_plan(project, name, seed=1):
    random = Random(seed)
    project.write(NATIVE if "tfvars" in name else "").write(FILES[name], name).run("plan")
    codes = set()
    for _ in range(150):
        project.write(mutate(random, FILES[name]), name)
        codes.add(project.run("plan", "-input=false", *random.choice([(), ("-json",)]), code=None).code)
    assert codes == {0, 1}


def test_every_kind_of_block_through_validate(project, seed=1):
    random = Random(seed)
    texts = [files["main.tf"] for files, _ in CASES.values() if list(files) == ["main.tf"]]
    codes = set()
    for text in texts * 3:
        # Whole lines go too, since these files are full of mistakes that would stop the loader.
        sound = "".join(line for line in text.splitlines(True) if "#!" not in line or random.random() < 0.1)
        codes.add(project.write(mutate(random, sound)).run("validate", code=None).code)
    assert codes == {0, 1}
