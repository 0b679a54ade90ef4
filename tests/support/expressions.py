"""Runs expressions through berm and through tofu, and spells both results the same way.

A case file holds expressions of one or more lines, each followed by `=> result`. Between cases, blank lines and lines
that start with `#` are free. Expressions may use `local.NAME` for each name in `LOCALS`. To fill in or refresh the
results from tofu, write a bare `=>` and run:

    python -m tests.support.expressions FILE...
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from bisect import bisect_right
from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec

from berm import values
from berm.diagnostics import BermError, Source, failure
from berm.functions import lookup_function
from berm.hcl import Context, parse_expression
from berm.hcl.constraints import format_type
from berm.values import BOOL, NUMBER, SENSITIVE, STRING, List, Map, Marked, Null, Object, Tuple, Unknown

_ITEM = values.object_of({"a": STRING})

# How tofu makes each value during a plan, and the value itself.
LOCALS = {
    "unknown": ("jsondecode(timestamp())", Unknown()),
    "unknown_string": ('timestamp() == "" ? "" : null', Unknown(STRING)),
    "unknown_text": ("timestamp()", Unknown(STRING, not_null=True)),
    "unknown_number": ("tonumber(local.unknown_string)", Unknown(NUMBER)),
    "unknown_bool": ('timestamp() == "" ? true : null', Unknown(BOOL)),
    "unknown_list": ('timestamp() == "" ? tolist([""]) : null', Unknown(values.list_of(STRING))),
    "unknown_set": ('timestamp() == "" ? toset([""]) : null', Unknown(values.set_of(STRING))),
    "unknown_map": ('timestamp() == "" ? tomap({ a = "" }) : null', Unknown(values.map_of(STRING))),
    "unknown_tuple": ('timestamp() == "" ? ["", 1] : null', Unknown(values.tuple_of([STRING, NUMBER]))),
    "unknown_object": ('timestamp() == "" ? { a = "" } : null', Unknown(_ITEM)),
    "unknown_objects": ('timestamp() == "" ? tolist([{ a = "" }]) : null', Unknown(values.list_of(_ITEM))),
    "secret": ('sensitive("hunter2")', Marked("hunter2", SENSITIVE)),
    "secret_number": ("sensitive(1)", Marked(1, SENSITIVE)),
    "secret_bool": ("sensitive(true)", Marked(True, SENSITIVE)),
    "secret_list": ('sensitive(tolist(["hunter2"]))', Marked(List(["hunter2"], STRING), SENSITIVE)),
    "secret_object": ('sensitive({ hunter2 = "hunter2" })', Marked(Object(hunter2="hunter2"), SENSITIVE)),
    "secret_unknown": ("sensitive(local.unknown_string)", Marked(Unknown(STRING), SENSITIVE)),
    "list": ('tolist(["b", "a"])', List(["b", "a"], STRING)),
    "set": ("toset([2, 1])", values.make_set([2, 1], NUMBER)),
    "map": ("tomap({ a = 1, b = 2 })", Map({"a": 1, "b": 2}, NUMBER)),
    "objects": ('tolist([{ a = "x" }, { a = "y" }])', List([Object(a="x"), Object(a="y")], _ITEM)),
    "no_objects": ("slice(local.objects, 0, 0)", List([], _ITEM)),
    "null_string": ("tostring(null)", Null(STRING)),
    "null_list": ("true ? null : local.list", Null(values.list_of(STRING))),
}

CRASH = "crash"


class Case(NamedTuple):
    expression: str
    expected: str


_CASE = re.compile(r"^(?![#\n])(.*?)\n=> ?([^\n]*)", re.M | re.S)


def load_cases(*paths):
    return [Case(*found) for path in paths for found in _CASE.findall(Path(path).read_text(encoding="utf-8"))]


def describe(value):
    """One line that shows a value's whole type, what is certain about its unknowns, and where its marks are."""
    if isinstance(value, Marked):
        return f"{'+'.join(sorted(value.marks))}({describe(value.value)})"
    if isinstance(value, Null):
        return "null" if value.type is values.DYNAMIC else f"null({format_type(value.type)})"
    if isinstance(value, Unknown):
        facts = [format_type(value.type)]
        facts += ["not null"] * value.not_null + [f"prefix {describe(value.prefix)}"] * bool(value.prefix)
        facts += [f"{sign}{'=' * bound[1]} {describe(bound[0])}" for sign, bound in _bounds(value) if bound]
        if value.min_length or value.max_length is not None:
            facts.append(f"length {value.min_length}..{'' if value.max_length is None else value.max_length}")
        return f"unknown({', '.join(facts)})"
    if isinstance(value, (values.Keyed, values.Sequence)):
        label = "" if isinstance(value, (Object, Tuple)) else format_type(values.type_of(value))
        if isinstance(value, values.Sequence):
            return f"{label}[{', '.join(map(describe, value))}]"
        return (
            label + "{" + ", ".join(f"{describe(key)} = {describe(item)}" for key, item in sorted(value.items())) + "}"
        )
    if isinstance(value, (str, bool)):
        return values.quote(value) if isinstance(value, str) else json.dumps(value)
    if isinstance(value, Fraction) and float(value) == value:
        value = values.round_number(float(value))  # a plan file does not say how many bits such a number had
    return values.format_number(value)


def _bounds(unknown):
    return (">", unknown.lower), ("<", unknown.upper)


def _describe_errors(summaries):
    return "error: " + "; ".join(sorted(set(summaries)))


class LocalScope:
    """`local.NAME` and the functions."""

    def __init__(self, function=lookup_function, **extra_locals):
        self.function = function
        self.locals = {name: value for name, (_, value) in LOCALS.items()} | extra_locals
        self.memo = {}

    def resolve(self, traversal):
        if traversal.root != "local" or not traversal.steps or traversal.steps[0].key not in self.locals:
            raise failure("Invalid reference", range=traversal.range)
        return self.locals[traversal.steps[0].key], 1

    def function_names(self):
        return ()


def evaluate(expression, function=lookup_function):
    return parse_expression(Source("case", expression + "\n")).evaluate(Context(LocalScope(function)))


def run_berm(expression, function=lookup_function):
    try:
        return describe(evaluate(expression, function))
    except BermError as failed:
        return _describe_errors(diagnostic.summary for diagnostic in failed.diagnostics)


def run_tofu(tofu, expressions, folder, extra=""):
    """The result of each expression, from a few plans in `folder`, where file functions look too.

    `extra` is more configuration. An expression that crashes tofu gives `CRASH`, slowly, as does an infinite result:
    put that in a string. A syntax error would hide the other results, so there must be none.
    """
    results = _run_batch(tofu, dict(enumerate(expressions)), Path(folder), extra)
    return [results[number] for number in range(len(expressions))]


def _run_batch(tofu, pending, folder, extra):
    results = {}
    while pending:
        head = extra + "\nlocals {\n" + "".join(f"{name} = {code}\n" for name, (code, _) in LOCALS.items())
        entries = [f"c{number} = (\n{expression}\n)\n" for number, expression in pending.items()]
        starts = list(accumulate((entry.count("\n") for entry in entries), initial=head.count("\n") + 1))
        gathered = "".join(f"c{number} = local.c{number}\n" for number in pending)
        tail = f'}}\nresource "terraform_data" "all" {{\ninput = {{\n{gathered}}}\n}}\n'
        (folder / "main.tf").write_bytes((head + "".join(entries) + tail).encode())
        run = subprocess.run([tofu, "plan", "-json", "-out=plan"], cwd=folder, capture_output=True, encoding="utf-8")
        if run.returncode == 0:
            planned = _planned_input(folder / "plan")
            return results | {number: describe(planned[f"c{number}"]) for number in pending}
        errors = _errors_by_case(run.stdout, starts, list(pending))
        if not errors:
            assert re.search("(?i)panic|serialize infinity", run.stdout + run.stderr), run.stdout + run.stderr
            if len(pending) == 1:
                return results | dict.fromkeys(pending, CRASH)
            cases = list(pending.items())
            for half in cases[: len(cases) // 2], cases[len(cases) // 2 :]:
                results |= _run_batch(tofu, dict(half), folder, extra)
            return results
        results |= {number: _describe_errors(summaries) for number, summaries in errors.items()}
        pending = {number: expression for number, expression in pending.items() if number not in errors}
    return results


def _errors_by_case(events, starts, numbers):
    errors = {}
    for line in events.split("\n"):
        diagnostic = json.loads(line).get("diagnostic", {}) if line.startswith("{") else {}
        if diagnostic.get("severity") == "error" and "range" in diagnostic:
            place = bisect_right(starts, diagnostic["range"]["start"]["line"]) - 1
            if module := re.match(r"c(\d+)/", diagnostic["range"]["filename"]):  # a case's own module folder
                errors.setdefault(int(module[1]), []).append(diagnostic["summary"])
            elif 0 <= place < len(numbers):
                errors.setdefault(numbers[place], []).append(diagnostic["summary"])
    return errors


def _fields(message, *path):
    """The length-delimited protobuf fields at a path of field numbers."""
    if not path:
        return [message]
    found, position = [], 0

    def varint():
        nonlocal position
        number = shift = 0
        while True:
            byte = message[position]
            position += 1
            number |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return number

    while position < len(message):
        tag, size = varint(), varint()
        if tag & 7 == 2:
            if tag >> 3 == path[0]:
                found += _fields(message[position : position + size], *path[1:])
            position += size
    return found


def _planned_input(plan):
    """The plan file is read because `show -json` drops types and what is certain about unknowns."""
    with zipfile.ZipFile(plan) as archive:
        (change,) = _fields(archive.read("tfplan"), 3, 9)
    (packed,) = _fields(change, 2, 1)
    paths = [tuple(map(_path_step, _fields(path, 1))) for path in _fields(change, 4)]
    planned = _unpack(msgspec.msgpack.decode(packed)["input"], values.DYNAMIC)
    return values.mark_paths(planned, [(path[1:], SENSITIVE) for path in paths if path[0] == "input"])


def _path_step(step):
    for name in _fields(step, 1):
        return name.decode()
    return msgspec.msgpack.decode(_fields(step, 2, 1)[0])


def _unpack(data, type):
    if data is None:
        return Null(type)
    if isinstance(data, msgspec.msgpack.Ext):
        facts = msgspec.msgpack.decode(data.data) if data.code == 12 else {}
        lower, upper = (facts.get(key) and (_unpack(facts[key][0], NUMBER), facts[key][1]) for key in (3, 4))
        return Unknown(type, facts.get(1) is False, facts.get(2, ""), facts.get(5, 0), facts.get(6), lower, upper)
    if type is values.DYNAMIC:
        return _unpack(data[1], values.type_from_json(json.loads(data[0])))
    if isinstance(type, values.ObjectType):
        return Object({name: _unpack(data[name], of) for name, of in type.attributes.items()})
    if isinstance(type, values.TupleType):
        return Tuple(map(_unpack, data, type.elements))
    if isinstance(type, values.MapType):
        return Map({key: _unpack(item, type.element) for key, item in data.items()}, type.element)
    if isinstance(type, values.CollectionType):
        # Not `make_set`: the order that tofu gave is part of the result.
        elements = (_unpack(item, type.element) for item in data)
        collection = List(elements, type.element) if isinstance(type, values.ListType) else values.Set(elements)
        collection.element_type = type.element
        return collection
    if type is NUMBER:
        return values.parse_number(data) if isinstance(data, str) else values.round_number(data)
    return data


def record(path):
    with tempfile.TemporaryDirectory() as folder:
        results = iter(run_tofu(shutil.which("tofu"), [case.expression for case in load_cases(path)], folder))
    text = _CASE.sub(lambda case: f"{case[1]}\n=> {next(results)}", path.read_text(encoding="utf-8"))
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        record(Path(argument))
