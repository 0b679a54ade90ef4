"""What is refused, what an error says, and what must stay cheap."""

import re
import sys

import pytest

from berm.diagnostics import BermError
from berm.functions import lookup_function
from berm.values import MAX_NESTING, SENSITIVE, Object, Tuple, mark
from tests.functions.test_cases import planning, with_files
from tests.support.expressions import evaluate, run_berm

ALIAS_BOMB = "a0: &a0 x\\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\\n" for n in range(1, 30))
ALIAS_TOWER = "a0: &a0 x\\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\\n" for n in range(1, 300))
WIDE = 'format("%1000000s", "")'

ERRORS = {
    "range(1e18)": "more than 1024 values",
    "setproduct(range(1000), range(1000), range(1000))": "limit of 1,000,000 elements",
    'format("%99999999999999999999d", 1)': "must not exceed 1,000,000",
    'format("%.2000000f", 1)': "must not exceed 1,000,000",
    'indent(1e12, "a\\nb")': "limit of 268,435,456 characters",
    f'replace({WIDE}, " ", {WIDE})': "limit of 268,435,456 characters",
    f"join({WIDE}, range(1000))": "limit of 268,435,456 characters",
    f'parseint(replace({WIDE}, " ", "9"), 10)': "between 1e-4000 and 1e4000",
    'jsondecode("1e999999999")': "between 1e-4000 and 1e4000",
    f'jsondecode(replace({WIDE}, " ", "["))': "limit of 100 levels",
    f'yamldecode("{"[" * 300}{"]" * 300}")': "limit of 100 levels",
    f'yamldecode("{ALIAS_BOMB}")': "limit of 1,000,000 values",
    f'yamldecode("{ALIAS_TOWER}")': "limit of 100 levels",
    f'fileset(".", "{"{a,b}" * 40}")': "limit of 10,000 alternatives",
    'templatefile("countdown.tftpl", {n = 2000})': 'maximum recursion depth 1024 reached in "countdown.tftpl"',
    'templatestring("$${templatestring(t, {t = t})}", {t = "$${try(templatestring(t, {t = t}), 1)}"})': "recursion",
    # tofu gives a meaningless address.
    'cidrsubnet("10.0.0.0/24", 2, -1)': "does not accommodate a subnet numbered -1",
    'file("a\\u0000")': "NUL",
    'file("missing")': 'no file exists at "missing"',
    'lookup(tomap({a = 1}), "b")': 'failed to find key "b"',
    'yamldecode("a: 1\\nb: c: d")': "on line 2, column 5",
    'csvdecode("a,b\\n1,2\\n3")': "on line 3: wrong number of fields",
    'templatefile("hosts.tftpl", {hosts = 1})': "hosts.tftpl:1,25-30: Iteration over non-iterable value",
    'templatefile("hosts.tftpl", {})': 'does not contain key "hosts", referenced at hosts.tftpl:1,25-30',
    # Nothing secret is shown.
    "file(local.secret)": "no file exists at (sensitive value);",
    "lookup(tomap({a = 1}), local.secret)": "failed to find key (sensitive value)",
    'templatestring("$${{for k in [x, x] : k => 1}}", {x = local.secret})': "Duplicate object key; (sensitive value)",
    "templatefile(local.secret, {})": "no file exists at (sensitive value);",
    'templatestring("$${${local.secret}}", {})': "key (sensitive value), referenced at (sensitive value)",
    'templatestring("%%{${local.secret}}", {})': "; (sensitive value)",
    'templatestring("$${templatefile(x, {})}", {x = local.secret})': "Invalid function argument; (sensitive value)",
    'templatestring("$${templatestring(x, {})}", {x = "$${${local.secret}}"})': "argument; (sensitive value)",
    # A secret among a template's variables does not hide what comes from the template.
    'templatefile("hosts.tftpl", {hosts = local.secret})': "hosts.tftpl:1,25-30: Iteration over non-iterable value",
    'templatefile("hosts.tftpl", {x = local.secret})': 'does not contain key "hosts", referenced at hosts.tftpl:1,25',
    'templatefile("missing", {x = local.secret})': 'no file exists at "missing"',
    'templatestring("$${x", {x = local.secret})': "There is no closing brace",
}


@pytest.mark.parametrize("expression", ERRORS, ids=lambda expression: expression[:40])
def test_error(expression, tmp_path):
    limit = sys.getrecursionlimit()
    with pytest.raises(BermError, match=re.escape(ERRORS[expression])) as caught:
        evaluate(expression, planning(with_files(tmp_path)).get)
    assert "hunter2" not in str(caught.value)
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        # tofu plans an empty list, which the apply then contradicts.
        ('matchkeys(["a"], ["x"], [local.unknown_string])', "unknown(list(string), not null)"),
        # tofu finds no room in a network that starts at address zero.
        ('cidrsubnets("0.0.0.0/0", 1, 1)', 'list(string)["0.0.0.0/1", "128.0.0.0/1"]'),
        # tofu gives an address outside the network.
        ('cidrhost("::ffff:10.0.0.0/120", 1)', '"10.0.0.1"'),
    ],
)
def test_faults_of_tofu_are_not_copied(expression, expected):
    assert run_berm(expression) == expected


def test_templates_recurse_as_deeply_as_in_tofu(tmp_path):
    functions = planning(with_files(tmp_path))
    assert evaluate('templatefile("countdown.tftpl", {n = 1024})', functions.get) == "." * 1024
    functions.environment = {"TF_TEMPLATE_RECURSION_DEPTH": "3"}
    with pytest.raises(BermError, match="maximum recursion depth 3"):
        evaluate('templatefile("countdown.tftpl", {n = 4})', functions.get)


def test_the_deepest_document_can_be_encoded_again():
    document = "[" * MAX_NESTING + "]" * MAX_NESTING
    assert evaluate(f'jsonencode(yamldecode(yamlencode(jsondecode("{document}"))))') == document


class Watched:
    """Counts the passes made over a container."""

    passes = 0

    def __iter__(self):
        self.passes += 1
        return super().__iter__()

    def values(self):
        self.passes += 1
        return super().values()

    def items(self):
        self.passes += 1
        return super().items()


class WatchedTuple(Watched, Tuple):
    pass


class WatchedObject(Watched, Object):
    pass


@pytest.mark.parametrize(
    ("name", "collection", "others", "expected"),
    [
        ("element", WatchedTuple("abc"), [4], "b"),
        ("length", WatchedTuple("abc"), [], 3),
        ("contains", WatchedTuple("abc"), ["c"], True),
        ("contains", WatchedTuple(["a", mark("b", SENSITIVE)]), ["b"], mark(True, SENSITIVE)),
        ("index", WatchedTuple("abc"), ["c"], 2),
        ("slice", WatchedTuple("abc"), [1, 2], ("b",)),
        ("lookup", WatchedObject(a=1), ["a", 0], 1),
        ("length", WatchedObject(a=1), [], 1),
    ],
)
def test_a_repeated_call_does_not_walk_the_collection_again(name, collection, others, expected):
    function = lookup_function(name)
    function.call([collection, *others])
    passes = collection.passes
    assert function.call([collection, *others]) == expected
    assert collection.passes == passes
