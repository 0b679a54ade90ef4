"""Seeded random calls, compared with tofu by value, type, marks, refinements and kind of error."""

import random
import re

from berm.diagnostics import BermError
from berm.functions import lookup_function
from berm.values import quote_hcl
from tests.functions.test_cases import PROVIDER, planning
from tests.support.expressions import CRASH, LOCALS, evaluate, run_berm, run_tofu

STRINGS = ['""', '"a"', '"b"', '"1"', '"a,b"', '" A b\\n"', '"é😀"', '"true"', '"YQ=="', '"x-${local.unknown_text}"']
STRINGS += ["local.unknown_string", "local.secret"]
NUMBERS = ["0", "1", "1", "2", "3", "-1", "0.5", "16", '"2"', "local.unknown_number", "local.secret_number"]
PIECES = ["a", "word", "longer-word", " ", " ", " ", "  ", "\n", "\n\n", "é", '"', "\\", ": ", "#", "-"]
RARE_PIECES = ["\t", "\r", "😀", "\x85", "\u2028", "\xa0", "\ufeff", "\x7f", "${", "<", "]", "{"]
DIFFER_WHILE_UNKNOWN = ("matchkeys", "flatten({", "flatten(tomap(", "flatten(sensitive({")


def some(chance, make, most=3):
    return [make(chance) for _ in range(chance.randint(0, most))]


def joined(chance, pieces, most):
    return "".join(chance.choices(pieces, k=chance.randint(0, most)))


def anything(chance):
    return chance.choice([scalar, scalar, sequence, mapping, lambda _: f"local.{chance.choice(list(LOCALS))}"])(chance)


def scalar(chance):
    return chance.choice([*STRINGS, *NUMBERS, "true", "false", "null"])


def members(chance):
    pool = chance.choice([STRINGS[:5], STRINGS, NUMBERS[:5], NUMBERS, ["[]", '["a"]', "local.list"], None])
    return some(chance, lambda _: chance.choice(pool) if pool else anything(chance), 3 if pool else 2), bool(pool)


def sequence(chance):
    elements, alike = members(chance)
    return chance.choice(["{}", "{}", "sensitive({})", *["tolist({})", "toset({})"] * alike]).format(
        f"[{', '.join(elements)}]"
    )


def mapping(chance):
    elements, alike = members(chance)
    literal = "{" + ", ".join(f"{chance.choice('abc')} = {element}" for element in elements) + "}"
    return chance.choice(["{}", "{}", "sensitive({})", *["tomap({})"] * alike]).format(literal)


def argument(chance, takes):
    kind = chance.choice(takes.kinds or [takes.type.kind])
    if chance.random() < 0.1 or kind == "dynamic":
        return chance.choice([anything, sequence, mapping])(chance)
    if kind in ("string", "number"):
        return chance.choice(STRINGS if kind == "string" else NUMBERS)
    return mapping(chance) if kind in ("map", "object") else sequence(chance)


def any_call(chance, name):
    function = lookup_function(name)
    count = len(function.parameter_names) + (chance.choice([0, 1, 1, 2, 2, 3]) if function.variadic_name else 0)
    parameters = [function.parameters[min(position, len(function.parameters) - 1)] for position in range(count)]
    return f"{name}({', '.join(argument(chance, takes) for takes in parameters)})"


def prose(chance):
    pieces = chance.choice([PIECES[:7], PIECES, PIECES + RARE_PIECES])
    return quote_hcl(joined(chance, pieces, chance.choice([3, 12, 90])))


def decimal(chance):
    return chance.choice(["", "-"]) + f"{chance.randrange(1, 10 ** chance.randint(1, 9))}e{chance.randint(-9, 4)}"


def document(chance, depth=3):
    shape = chance.randrange(5 if depth else 3)
    if shape == 3:
        return f"[{', '.join(some(chance, lambda _: document(chance, depth - 1)))}]"
    if shape == 4:
        keys = some(chance, lambda _: chance.choice(["a", "bb", "key", prose(chance)]), 4)
        return "{" + ", ".join(f"{key} = {document(chance, depth - 1)}" for key in keys) + "}"
    return prose(chance) if shape else chance.choice(["null", "true", decimal(chance)])


def encoded(chance):
    name = chance.choice(["yamlencode", "yamlencode", "jsonencode", "provider::terraform::encode_expr"])
    return f"{name}({document(chance)})"


def formatted(chance):
    letter = chance.choice("vvsqdxXobeEfffgG")
    verb = joined(chance, "-+ #0", 2) + chance.choice(["", "3", "12"]) + chance.choice(["", "", ".", ".0", ".2", ".7"])
    operand = decimal(chance) if letter in "vefgEG" else prose(chance) if letter in "sq" else chance.randint(-20, 300)
    return f'format("%{verb}{letter}|", {operand})'


def matched(chance):
    atoms = ["a", "b", "é", ".", "*", "+", "?", "|", "^", "$", "(a)", "(b*)", "(?P<n>.)", "\\b", "\\B", "[^a]", "{2}"]
    pattern, subject = joined(chance, atoms, 4), quote_hcl(joined(chance, "aabé \n", 6))
    if chance.random() < 0.5:
        return f"{chance.choice(['regex', 'regexall'])}({quote_hcl(pattern)}, {subject})"
    replacement = joined(chance, ["$", "1", "0", "n", "{", "}", "-"], 5)
    return f"replace({subject}, {quote_hcl(f'/{pattern}/')}, {quote_hcl(replacement)})"


def subnetted(chance):
    groups = [f"{chance.choice([0, 0, chance.getrandbits(16)]):x}" for _ in range(7)]
    v4 = ".".join(str(chance.randint(1, 254)) for _ in range(4))
    prefix = chance.choice([f'"{v4}/{chance.randint(8, 32)}"', f'"fd00:{":".join(groups)}/{chance.randint(8, 128)}"'])
    bits = [str(chance.randint(1, 5)) for _ in range(chance.randint(1, 5))]
    return chance.choice(
        [
            f"cidrhost({prefix}, {chance.randint(-300, 300)})",
            f"cidrsubnet({prefix}, {bits[0]}, {chance.randint(0, 9)})",
            f"cidrsubnets({prefix}, {', '.join(bits)})",
            f'cidrcontains({prefix}, "{v4}{chance.choice(["", "/20"])}")',
        ]
    )


def dated(chance):
    day = f"{chance.randint(1, 9999):04}-{chance.randint(1, 12):02}-{chance.randint(1, 31):02}"
    time = f'"{day}T{chance.randint(0, 24):02}:07:59{chance.choice(["Z", ".5Z", "-00:30", "+14:00"])}"'
    if chance.random() < 0.5:
        return f'formatdate("{joined(chance, ["YY", "M", "D", "EEE", "h", "H", "ZZZ", chr(39), " ", "-"], 5)}", {time})'
    return f'timeadd({time}, "{chance.choice("-+")}{joined(chance, ["1h", "900m", ".5s", "7", "1.25ms", "99h"], 3)}")'


def decoded(chance):
    name, pieces = chance.choice(
        [
            ("csvdecode", ["a", "b", ",", ",", "\n", "\n", "\r\n", '"', '"x"', " "]),
            ("jsondecode", ["[", "]", "1", "-", ".5", "e2", ",", '"a"', "null", " ", '{"a":', "}", "0"]),
            ("yamldecode", ["a", "1", "no", ": ", ": ", "- ", "\n", "\n  ", "'", "#", ".", "e", "|\n ", "~", "0x"]),
            ("urldecode", ["%", "4", "1", "+", "%C3%A9", "z"]),
            ("title", PIECES + RARE_PIECES),
            ("strrev", ["a", "\u0301", "\u200d", "👩", "🇩", "\r", "\n", "\u1100", "\u1161", "क", "\u094d", "\ufe0f"]),
        ]
    )
    return f"{name}({quote_hcl(joined(chance, pieces, 7))})"


def calculated(chance):
    number = f"{chance.randint(1, 5000)}e{chance.choice([0, 0, -2])}"
    return chance.choice([f"log({number}, {chance.choice([2, 10, 3])})", f"pow({number}, {chance.randint(-4, 4)})"])


def random_calls(functions, seed, calls_each, special_each):
    chance = random.Random(seed)
    names = [name for name in functions.names() if not name.startswith("core::") and lookup_function(name)]
    calls = [any_call(chance, name) for name in names for _ in range(calls_each)]
    for make in encoded, formatted, matched, subnetted, dated, decoded, calculated:
        calls += [make(chance) for _ in range(special_each)]
    return calls


def agree(call, wanted, got):
    """But for what docs/differences.md lists."""
    if wanted.startswith("error") and call.startswith("lookup"):  # with several faults, either may be named first
        return got.startswith("error")
    if wanted == "error: Invalid function argument" and re.search(r"toset\(\[[^]]*unknown_number", call):
        return got == wanted or "unknown" in got
    return wanted.replace('"-0"', '"0"') in (got, CRASH)


def differences(tofu, folder, seed, calls_each, special_each):
    functions = planning(folder)
    calls = [
        f"tostring({call})" if call.startswith(("log", "pow")) else call  # a plan file cannot hold infinity
        for call in random_calls(functions, seed, calls_each, special_each)
        if not (call.startswith(DIFFER_WHILE_UNKNOWN) and "unknown" in call)
    ]
    # For each error, tofu takes time in proportion to the whole file.
    batches = [calls[start : start + 200] for start in range(0, len(calls), 200)]
    expected = [result for batch in batches for result in run_tofu(tofu, batch, folder, PROVIDER)]
    results = ((call, wanted, run_berm(call, functions.get)) for call, wanted in zip(calls, expected, strict=True))
    return [(call, wanted, got) for call, wanted, got in results if not agree(call, wanted, got)]


def test_random_calls_agree_with_tofu(tofu, tmp_path):
    assert differences(tofu, tmp_path, seed=1, calls_each=12, special_each=100) == []


def test_errors_are_diagnostics_that_show_no_secret(tmp_path):
    functions = planning(tmp_path)
    messages = []
    for call in random_calls(functions, seed=2, calls_each=40, special_each=0):
        try:
            evaluate(call, functions.get)
        except BermError as failed:
            messages += [(call, diagnostic.detail) for diagnostic in failed.diagnostics]
    assert len(messages) > 500
    assert [(call, detail) for call, detail in messages if "hunter2" in detail] == []
