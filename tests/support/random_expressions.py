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
