"""What happens to a decoded value on its way to the provider and back."""

import pytest

from berm.diagnostics import Source
from berm.hcl import parse_traversal
from berm.schema import (
    check_ignored_path,
    check_path,
    ignore_changes,
    plan_problems,
    planned_data,
    proposed_new,
    result_problems,
    sensitive_paths,
    without_write_only,
    write_only_paths,
)
from berm.values import Key


@pytest.mark.parametrize(
    ("prior", "config", "expected"),
    [
        ('id = "i", size = 1, name = "a"', "", 'id = "i", size = 1'),
        ("size = 1", "size = unknown", "size = unknown"),
        ('defaults = { zone = "z" }, admin = { user = "u" }', "", 'defaults = { zone = "z" }'),
        (
            'network = [{ name = "a", ip = "1" }]',
            'network = [{ name = "b" }, { name = "a" }]',
            'network = [{ name = "b", ip = "1" }, { name = "a" }]',
        ),
        ('network = [{ name = "a", ip = "1" }]', "network = unknown", "network = unknown"),
        (
            'rule = [{ port = 1, id = "a" }, { port = 2, id = "b" }]',
            "rule = [{ port = 2 }, { port = 3 }]",
            'rule = [{ port = 2, id = "b" }, { port = 3 }]',
        ),
        (
            'rule = [{ port = 1, id = "a", ip = "x" }, { port = 1, id = "b", ip = "y" }]',
            'rule = [{ port = 1, ip = "y" }, { port = 1, ip = "z" }]',
            'rule = [{ port = 1, id = "b", ip = "y" }, { port = 1, ip = "z" }]',
        ),
    ],
)
def test_proposed_new(server, value, prior, config, expected):
    assert proposed_new(server, value(server, prior), value(server, config)) == value(server, expected)
    assert proposed_new(server, None, value(server, config)) == value(server, config)


def test_a_nested_attribute_that_was_configured_is_not_inherited(modern, value):
    prior = value(modern, 'boot = { size = 1, id = "b" }, disks = [{ size = 1, id = "d" }]')
    proposed = proposed_new(modern, prior, value(modern, "disks = [{ size = 2 }]"))
    assert proposed == value(modern, 'disks = [{ size = 2, id = "d" }]')
    computed = value(modern, 'boot = { id = "b" }')
    assert proposed_new(modern, computed, value(modern, "")) == computed


def test_planned_data(server, value):
    expected = 'id = unknown, size = 1, network = [{ name = "a", ip = unknown }], defaults = { zone = unknown }'
    assert planned_data(server, value(server, 'size = 1, network = [{ name = "a" }]')) == value(server, expected)


def test_sensitive_paths(server, value):
    paths = [path for path, _ in sensitive_paths(server, value(server, "login = { a = {} }, guest = [{}]"))]
    assert paths == [("guest",), ("login", "a", "password"), ("secret",)]
    assert isinstance(paths[1][1], Key)


def test_write_only(server, value):
    given = value(server, 'admin = { user = "u", token = "t" }, login = { a = { token = "t" } }')
    assert write_only_paths(server, given) == [("admin", "token"), ("login", "a", "token")]
    assert without_write_only(server, given) == value(server, 'admin = { user = "u" }, login = { a = {} }')


@pytest.mark.parametrize(
    ("paths", "prior", "config", "expected"),
    [
        (None, 'id = "i", size = 1, rule = [{ port = 1, id = "r" }]', 'name = "n"', "size = 1, rule = [{ port = 1 }]"),
        ([("name",)], 'name = "a", size = 1', "name = unknown, size = 2", 'name = "a", size = 2'),
        ([("tags", Key("a"))], "tags = { a = 1, b = 1 }", "", "tags = { a = 1 }"),
        ([("tags", Key("a"))], "", "tags = { a = 1 }", "tags = {}"),
        ([("tags", Key("a"))], "tags = { b = 1 }", "", ""),
        (
            [("network", 0, "name"), ("network", 1, "name")],
            'network = [{ name = "a", ip = "1" }]',
            'network = [{ name = "b" }, { name = "c" }]',
            'network = [{ name = "a" }, { name = "c" }]',
        ),
    ],
)
def test_ignore_changes(server, value, paths, prior, config, expected):
    assert ignore_changes(server, value(server, prior), value(server, config), paths) == value(server, expected)
    assert ignore_changes(server, None, value(server, config), paths) == value(server, config)


@pytest.mark.parametrize(
    ("steps", "summary"),
    [
        ("", None),
        (".network[0].route[1].to", None),
        ('.login["a"].user', None),
        (".tags.anything", None),
        ('.pools["0"]["end"]', None),
        (".old", "Deprecated attribute"),
        (".nmae", "Unsupported attribute"),
        (".admin.usr", "Unsupported attribute"),
        (".name.length", "Unsupported attribute"),
        (".pools.start", "Unsupported attribute"),
        (".name[0]", "Invalid index"),
        (".pools[null]", "Invalid index"),
        ('["name"]', "Invalid index operation"),
        (".network.name", "Invalid operation"),
        (".rule[0]", "Cannot index a set value"),
    ],
)
def test_check_path(server, steps, summary):
    problem = check_path(server, parse_traversal(Source("main.tf", f"a{steps}")).steps)
    assert (problem and problem.summary) == summary
    assert not problem or problem.range.text


def test_check_ignored_path(server):
    assert 'Did you mean "name"?' in check_ignored_path(server, ("nmae",)).detail
    assert check_ignored_path(server, ("id",)).summary == "Redundant ignore_changes element"
    assert check_ignored_path(server, ("size",)) is None
    assert check_ignored_path(server, ("tags", "id")) is None


@pytest.mark.parametrize(
    ("prior", "config", "planned", "places"),
    [
        ("", "name = unknown", "name = unknown, id = unknown, size = 3", []),
        ('name = "A"', 'name = "a"', 'name = "A"', []),
        ("", 'admin = { token = "t" }', "admin = {}", []),
        ("", "rule = [{ port = 1 }]", "rule = [{ port = 1, id = unknown }]", []),
        ('name = "a"', "size = 1", 'name = "a", size = unknown', [".name", ".size"]),
        ("", 'network = [{ name = "a" }]', 'network = [{ name = "b" }]', [".network[0].name"]),
        ("", 'network = [{ name = "a" }]', "admin = {}", [".network", ".admin"]),
        ("", "rule = unknown", "", [".rule"]),
    ],
)
def test_plan_problems(server, value, prior, config, planned, places):
    problems = plan_problems(server, value(server, prior), value(server, config), value(server, planned))
    assert [problem.partition(":")[0] for problem in problems] == places


@pytest.mark.parametrize(
    ("planned", "actual", "places"),
    [
        ("id = unknown, tags = { a = unknown }, network = unknown", 'id = "i", tags = { a = 1 }', []),
        (
            "rule = [{ port = 1, id = unknown }, { port = 2, id = unknown }, { port = 3 }]",
            'rule = [{ port = 1, id = "z" }, { port = 2, id = "a" }, { port = 3 }]',
            [],
        ),
        ("rule = [{ port = unknown }, { port = unknown }]", "rule = [{ port = 1 }]", []),
        ("rule = [{ port = 1, id = unknown }]", "rule = [{ port = 2 }]", [".rule"]),
        ("rule = [{ port = unknown }]", "rule = [{ port = 1 }, { port = 2 }]", [".rule"]),
        ('name = "a", tags = { a = unknown }', "name = unknown, tags = { b = 1 }", [".name", ".tags"]),
        ('network = [{ name = "a" }]', 'network = [{ name = "a", ip = "1" }]', [".network[0].ip"]),
    ],
)
def test_result_problems(server, value, planned, actual, places):
    problems = result_problems(server, value(server, planned), value(server, actual))
    assert [problem.partition(":")[0] for problem in problems] == places


def test_problems_show_no_value(server, value):
    first, second = (value(server, f'name = "{word}", tags = {{ {word} = 1 }}') for word in ("hunter2", "hunter3"))
    problems = plan_problems(server, None, first, second) + result_problems(server, first, second)
    assert len(problems) == 4
    assert "hunter" not in "".join(problems)
