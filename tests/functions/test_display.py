"""Values as the console prints them."""

from berm.functions import Functions
from berm.functions.display import format_value
from berm.values import EPHEMERAL, STRING, Marked, Tuple, Unknown
from tests.support.expressions import evaluate

PRINTED = {
    '[1.5, true, "a\\"\\t$${é}", sensitive(1), [], {}, toset([]), tolist([1]), tomap({"a b" = {c = null}})]': r"""[
  1.5,
  true,
  "a\"\t${é}",
  (sensitive value),
  [],
  {},
  toset([]),
  tolist([
    1,
  ]),
  tomap({
    "a b" = {
      "c" = null
    }
  }),
]""",
    '"a\\nEOT\\n"': "<<EOT_\na\nEOT\n\nEOT_",
    '{a = "x\\ny"}': '{\n  "a" = <<-EOT\n  x\n  y\n  EOT\n}',
    "[tostring(null), true ? null : tolist([1]), true ? null : {}]": """[
  tostring(null),
  tolist(null) /* of number */,
  null /* object */,
]""",
    "type({a = [1, null], b = tolist([{c = {}}]), d = toset([tomap({e = true})])})": """object({
    a: tuple([
        number,
        dynamic,
    ]),
    b: list(
        object({
            c: object({}),
        }),
    ),
    d: set(map(bool)),
})""",
}


def test_printed(tmp_path):
    console = Functions(tmp_path, {}, plan_time=None, applying=True, console=True)
    assert {expression: format_value(evaluate(expression, console.get)) for expression in PRINTED} == PRINTED


def test_unknown_and_ephemeral():
    printed = format_value(Tuple([Unknown(STRING), Marked("a", EPHEMERAL)]))
    assert printed == "[\n  (known after apply),\n  (ephemeral value),\n]"


def test_expected_text_comes_from_tofu(tofu, project):
    for expression, expected in PRINTED.items():
        assert project.using(tofu).run("console", stdin=expression).stdout == expected + "\n"
