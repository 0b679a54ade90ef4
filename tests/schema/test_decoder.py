import pytest

from berm.diagnostics import BermError
from berm.schema import AttributeSchema, BlockSchema, Nested
from berm.values import SENSITIVE, STRING, Key, Tuple, to_plain, type_of, unmark_paths


def dynamic(name, for_each, content, extra=""):
    return f'dynamic "{name}" {{\nfor_each = {for_each}\n{extra}\ncontent {{\n{content}\n}}\n}}\n'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ('name = 1\nsize = "2"\ntags = { a = true }\nid = null', 'name = "1", size = 2, tags = { a = "true" }'),
        ("name = unknown", "name = unknown"),
        ('network { name = "a" }\nnetwork { name = "b" }', 'network = [{ name = "a" }, { name = "b" }]'),
        ("rule { port = 2 }\nrule { port = 1 }\nrule { port = 2 }", "rule = [{ port = 1 }, { port = 2 }]"),
        ('admin { user = "a" }\nlogin "x" {}', 'admin = { user = "a" }, login = { x = {} }'),
        ('pools { start = "a" }', 'pools = [{ start = "a", end = null }]'),
        ("pools = []", "pools = []"),
        (dynamic("pools", "[]", ""), ""),
        (dynamic("pools", "[1]", "end = pools.value"), 'pools = [{ start = null, end = "1" }]'),
        (
            'network { name = "first" }\n'
            + dynamic("network", "{ b = 2, a = 1 }", 'name = "${n.key}${n.value}"', "iterator = n"),
            'network = [{ name = "first" }, { name = "a1" }, { name = "b2" }]',
        ),
        (dynamic("network", 'toset(["x"])', "name = network.key"), 'network = [{ name = "x" }]'),
        (
            dynamic(
                "network", "[[7]]", 'name = "n"\n' + dynamic("route", "network.value", "to = network.key + route.value")
            ),
            'network = [{ name = "n", route = [{ to = "7" }] }]',
        ),
        (
            dynamic("network", "[1, 2]", 'name = "n"\n' + dynamic("route", "[0, 0]", "to = network.value * 10")),
            'network = [for n in ["10", "20"] : { name = "n", route = [{ to = n }, { to = n }] }]',
        ),
        (dynamic("login", '["a"]', "", "labels = [login.value]"), "login = { a = {} }"),
        ('network { name = "a" }\n' + dynamic("network", "unknown", "name = 1"), "network = unknown"),
        (dynamic("network", "[unknown]", "name = network.value"), "network = [{ name = unknown }]"),
        (dynamic("admin", "unknown", 'user = "a"'), "admin = { user = unknown }"),
        (dynamic("admin", "[]", ""), ""),
    ],
)
def test_values(server, decoder, context, value, text, expected):
    result = decoder(server, text).evaluate(context)
    assert result == value(server, expected)
    assert type_of(result) is server.type


def test_empty_value(server):
    empty = to_plain(server.empty)
    assert [empty[name] for name in ("id", "network", "admin", "login", "defaults")] == [
        None,
        [],
        None,
        {},
        {"zone": None},
    ]


def test_nested_attributes_and_blocks_of_differing_types(modern, decoder, context):
    result = decoder(modern, 'disks = [{ size = "1" }]\nitem { value = 1 }\nitem { value = [] }').evaluate(context)
    assert to_plain(result) == {"boot": None, "disks": [{"id": None, "size": 1}], "item": [{"value": 1}, {"value": []}]}
    assert isinstance(result["item"], Tuple)
    with pytest.raises(BermError, match='attribute "size" is required'):
        decoder(modern, "disks = [{}]").evaluate(context)
    with pytest.raises(BermError, match="Unsupported block type"):
        decoder(modern, "disks { size = 1 }")


def test_json(server, decoder, context, value):
    text = """{"pools": [{"start": "a", "end": "b"}], "login": {"x": {"user": "u"}},
        "dynamic": {"network": {"for_each": "${[1]}", "iterator": "n", "content": {"name": "${n.value}"}}}}"""
    expected = 'pools = [{ start = "a", end = "b" }], login = { x = { user = "u" } }, network = [{ name = "1" }]'
    assert decoder(server, text, "main.tf.json").evaluate(context) == value(server, expected)


@pytest.mark.parametrize(
    ("text", "summaries"),
    [
        (
            "nmae = 1\nnetwork {}\nid = 1",
            ["Unsupported argument", "Missing required argument", "Value for unconfigurable attribute"],
        ),
        ("network = []\ntags {}", ["Unsupported argument", "Unsupported block type"]),
        ("pools = []\npools {}", ["Unsupported block type"]),
        ('admin "x" {}\nlogin {}', ["Extraneous label for admin", "Missing name for login"]),
        ('pools "x" {}', ["Unsupported block type"]),
        ("network { name = 1 }\n" * 4 + "rule {}", ["Missing required argument", "Too many network blocks"]),
        ('admin {}\nadmin {}\nlogin "a" {}\nlogin "a" {}', ["Duplicate admin block", "Duplicate login block"]),
        (dynamic("netwrok", "[]", ""), ["Unsupported block type"]),
        (dynamic("network", "[]", ""), ["Missing required argument"]),
        ("dynamic {}", ["Missing name for dynamic"]),
        ('dynamic "admin" { for_each = [] }', ["Missing dynamic content block"]),
        (dynamic("admin", "[]", "", "content {}"), ["Extraneous dynamic content block"]),
        (dynamic("admin", "[]", "", "iterator = a.b"), ["Invalid dynamic iterator name"]),
        (dynamic("admin", "[]", "", 'labels = ["a"]'), ["Unsupported argument"]),
        (dynamic("login", "[]", "", "labels = []"), ["Insufficient dynamic block labels"]),
    ],
)
def test_structure_is_checked_at_once(server, decoder, text, summaries):
    with pytest.raises(BermError) as raised:
        decoder(server, text)
    assert sorted(each.summary for each in raised.value.diagnostics) == sorted(summaries)


@pytest.mark.parametrize(
    ("text", "summaries"),
    [
        (
            'size = "big"\nname = []\nrule { port = 1 + "" }',
            ["Incorrect attribute value type"] * 2 + ["Invalid operand"],
        ),
        (dynamic("rule", "[1, 2]", 'port = "x"'), ["Incorrect attribute value type"]),
        (dynamic("admin", "null", "") + dynamic("guest", "3", ""), ["Invalid dynamic for_each value"] * 2),
        (dynamic("admin", "[1, 2]", ""), ["Duplicate admin block"]),
        (dynamic("network", "range(4)", "name = 1"), ["Too many network blocks"]),
        (dynamic("login", 'sensitive(["a"])', "", "labels = [login.value]"), ["Invalid dynamic block label"]),
    ],
)
def test_values_are_checked_together(server, decoder, context, text, summaries):
    ready = decoder(server, text)
    with pytest.raises(BermError) as raised:
        ready.evaluate(context)
    assert [each.summary for each in raised.value.diagnostics] == summaries


def test_required_blocks(decoder, context):
    inner = BlockSchema({"a": AttributeSchema(STRING, optional=True)})
    schema = BlockSchema({}, {"one": Nested("single", inner, 1, 1), "many": Nested("list", inner, 1)})
    with pytest.raises(BermError, match=r"(?s)Missing one block.*Insufficient many blocks"):
        decoder(schema, "")
    with pytest.raises(BermError, match="Insufficient many blocks"):
        decoder(schema, "one {}\n" + dynamic("many", "[]", "")).evaluate(context)


def test_a_sensitive_collection_marks_what_it_generates(server, decoder, context):
    text = dynamic("network", 'sensitive(["a"])', 'name = "n"\nroute { to = network.value }')
    text += "rule { port = sensitive(1) }"
    paths = [("network", 0, "name"), ("network", 0, "route", 0, "to"), ("rule",)]
    assert unmark_paths(decoder(server, text).evaluate(context))[1] == [(path, SENSITIVE) for path in paths]


def test_traversals_leave_out_iterators_only_where_they_apply(server, decoder):
    inner = dynamic("route", "network.value", "to = [route.key, var.b]")
    text = "name = route.x\n" + dynamic("network", "network.all", f"name = var.a\n{inner}")
    assert sorted(each.range.text for each in decoder(server, text).traversals) == [
        "network.all",
        "route.x",
        "var.a",
        "var.b",
    ]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (("tags", Key("a")), "{ a = 1 }"),
        (("network", 1, "name"), '"second"'),
        (("network", 1, "ip"), "network"),
        (("login", Key("b"), "user"), '"u"'),
        (("admin", "user"), '"root"'),
        (("size",), None),
        ((), None),
    ],
)
def test_locate(server, decoder, path, expected):
    text = 'tags = { a = 1 }\nnetwork { name = "first" }\nnetwork { name = "second" }\n'
    text += 'login "a" {}\nlogin "b" { user = "u" }\nadmin { user = "root" }'
    found = decoder(server, text).locate(path)
    assert (found and found.text) == expected


def test_describe(server, decoder):
    text = 'name = var.a\nnetwork { name = 1 }\nlogin "a" {}\nadmin { user = null }\npools { start = "s" }\n'
    described = decoder(server, text + dynamic("rule", "[]", "port = 1")).describe(
        lambda expression: [each.range.text for each in expression.traversals()]
    )
    assert described == {
        "name": {"references": ["var.a"]},
        "network": [{"name": {"constant_value": 1}}],
        "login": {"a": {}},
        "admin": {"user": {"constant_value": None}},
        "pools": {"constant_value": [{"start": "s", "end": None}]},
    }
