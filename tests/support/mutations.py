"""Seeded damage to valid text, for tests of parsers."""

_FRAGMENTS = [
    *"{}[]()\"\\$%~.,:?=<>!-+*/#&|;'`@ \t\n\n0e_é\u0301\u00a0\x00",
    *("${", "%{", "~}", "$${", "...", "::", "=>", "==", "/*", "*/", "//", "\r\n", "<<A\n", "\nA\n", "[*]", ".*", ".0"),
    *(" for ", " in ", " if ", "%{else}", "%{endif}", "%{endfor}", "\\u12", "null", "1e", '""', "a = 1\n", "b {"),
]


def mutate(random, text):
    for _ in range(random.choice([1, 1, 2, 3])):
        start = random.randrange(len(text) + 1)
        end = start + random.choice([0, 0, 0, 1, 1, 2, 5])
        text = text[:start] + random.choice(["", random.choice(_FRAGMENTS), random.choice(_FRAGMENTS)]) + text[end:]
    return text
