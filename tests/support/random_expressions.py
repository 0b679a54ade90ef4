"""Seeded random expressions that are always well formed, and mostly well typed."""

import re

from tests.support.expressions import LOCALS

_ATOMS = {
    "number": [
        "0",
        "1",
        "2",
        "3",
        "7",
        "0.5",
        "0.1",
        "1e3",
        "2.50",
        '"2"',
        "local.unknown_number",
        "local.secret_number",
    ],
    "bool": ["true", "false", "true", "false", '"true"', "local.unknown_bool", "local.secret_bool"],
    "string": ['"a"', '"b"', '""', '"1"', '"é"', "local.unknown_string", "local.unknown_text", "local.secret"],
    "collection": [
        "[]",
        "{}",
        *(f"local.{name}" for name in LOCALS if name.endswith(("list", "set", "map", "objects", "object", "tuple"))),
    ],
    "any": ["null", "null", *(f"local.{name}" for name in LOCALS)],
}
# In a form, `<kind>` stands for an expression of that kind, and `<kind+>` for one that may use `k` and `v`.
_FORMS = {
    "number": [
        *(f"(<number> {symbol} <number>)" for symbol in "+-*%"),
        "(<number> / (<number> + 0.375))",  # tofu cannot plan an infinity
        "(<number> + <number> * <number> - <number>)",
        "(-<number>)",
        "(<bool> ? <number> : <number>)",
    ],
    "bool": [
        *(f"(<number> {symbol} <number>)" for symbol in ("<", "<=", ">", ">=", "==")),
        "(<any> == <any>)",
        "(<collection> != <collection>)",
        "(<bool> && <bool>)",
        "(<bool> || <bool>)",
        "(<bool> || <bool> && <bool>)",
        "(!<bool>)",
        "can(<any>)",
    ],
    "string": [
        '"${<any>}"',
        '"ab${<string>}-${<number>}"',
        '"${<string>} ${~ <bool> ~} c"',
        '"%{if <bool>}y%{else}${<string>}%{endif}"',
        '"x-%{for k, v in <collection>}${<string+>},%{endfor}"',
        "(<bool> ? <string> : <number>)",
    ],
    "collection": [
        "[<any>]",
        "[<any>, <any>]",
        "[<string>, <number>]",
        "{ a = <any> }",
        "{ a = <any>, b = <any> }",
        "{ (<string>) = <any>, b = <string> }",
        "[for k, v in <collection> : <any+>]",
        "[for k, v in <collection> : v if <bool+>]",
        "{ for k, v in <collection> : k => <any+> }",
        "{ for k, v in <collection> : <string+> => v... if <bool+> }",
        "(<any>)[*]",
        "(<collection>)[*].a",
        "(<collection>).*.a",
        "(<bool> ? <collection> : <collection>)",
        "(<bool> ? [<any>] : [<any>, <any>])",
        "(<bool> ? { a = <any> } : { b = <any> })",
    ],
    "any": [
        *(f"<{kind}>" for kind in ("number", "bool", "string", "collection", "collection")),
        "(<collection>)[<number>]",
        "(<collection>)[<string>]",
        "(<collection>)[0]",
        "(<collection>).a",
        "(<bool> ? <any> : <any>)",
        "try(<any>, <any>)",
    ],
}


def random_expression(random, kind="any", depth=4, in_loop=False):
    if random.random() < 0.04:
        kind = "any"
    if depth <= 0 or random.random() < 0.12:
        return random.choice(["k", "v"] if in_loop and random.random() < 0.6 else _ATOMS[kind])

    def fill(hole):
        return random_expression(random, hole[1], depth - 1, in_loop or bool(hole[2]))

    return re.sub(r"<([a-z]+)(\+?)>", fill, random.choice(_FORMS[kind]))


def random_typed_value(random, depth=3):
    """A type constraint, and a value that mostly fits it."""
    type = _random_type(random, depth)
    return _spell_type(random, type), _value_for(random, type, constant=False)


def _random_type(random, depth):
    kind = random.choice(
        ["string", "number", "bool", "any"] + ["list", "set", "map", "tuple", "object", "object"] * depth
    )
    count = {"list": 1, "set": 1, "map": 1, "tuple": 2, "object": 2}.get(kind, 0)
    return kind, [_random_type(random, depth - 1) for _ in range(count)]


def _spell_type(random, type):
    kind, members = type
    spelled = [_spell_type(random, member) for member in members]
    if kind == "object":
        for index, member in enumerate(members):
            default = _value_for(random, member, constant=True)
            spelled[index] = random.choice(["{}", "optional({})", "optional({}, {})"]).format(spelled[index], default)
        return "object({{ a = {}, b = {} }})".format(*spelled)
    inside = f"[{', '.join(spelled)}]" if kind == "tuple" else "".join(spelled)
    return f"{kind}({inside})" if members else kind


def _value_for(random, type, constant):
    kind, members = type
    if not constant and random.random() < 0.15:
        return random.choice(["null", "null", "local.unknown", random.choice(_ATOMS["any"])])
    if kind == "any":
        return "1" if constant else random.choice(['"a"', "1", "[]", "[1]", "{ a = 1 }", "local.secret"])
    if not members:
        return random.choice(_ATOMS[kind][: 3 if constant else None])
    if kind in ("list", "set", "map"):
        members = members * random.randrange(3)
    values = [_value_for(random, member, constant) for member in members]
    if kind in ("list", "set", "tuple"):
        return f"[{', '.join(values)}]"
    pairs = [
        f"{name} = {value}" for name, value in zip("ab", values, strict=False) if constant or random.random() < 0.8
    ]
    return f"{{ {', '.join(pairs)} }}"
