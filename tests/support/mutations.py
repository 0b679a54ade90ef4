"""Seeded changes to valid text, for tests of parsers and of the formatter."""

from berm.hcl.tokens import tokenize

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


def scramble(random, text):
    """Valid native syntax with other spaces between its tokens, so it means the same."""
    pieces, enclosing, position = [], [], 0
    for token in tokenize(text):
        start = text.index(token.text, position)
        in_template = enclosing and enclosing[-1] != "open_sequence"
        spaces = ["", " ", " ", "   ", "\t"][start > position :]
        after_heredoc = text[position - 1 : position] and pieces[-1][1] == "close_heredoc"
        spelled = token.text.replace(".", random.choice([".", " .", ". "])) if token.kind == "name" else token.text
        pieces.append(("" if in_template or after_heredoc else random.choice(spaces), token.kind, spelled))
        if token.kind.startswith("open_"):
            enclosing.append(token.kind)
        elif token.kind.startswith("close_"):
            enclosing.pop()
        position = start + len(token.text)
    return "".join(gap + piece for gap, _, piece in pieces)
