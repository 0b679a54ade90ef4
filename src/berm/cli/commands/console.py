import signal
from collections.abc import Callable, Iterator
from contextlib import suppress

from berm.api.console import Console
from berm.cli.flags import INPUT, MESSAGES, STATE, VARIABLES
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import explain
from berm.functions.display import format_value
from berm.hcl.tokens import tokenize
from berm.views.style import printable

_HELP = """Type an expression, such as var.size or openstack_compute_instance_v2.web.id, to see its value.
type(VALUE) shows a type. An open bracket, or a backslash at the end, continues on the next line.
To leave, type exit, or press Ctrl-D."""


def run(invocation: Invocation) -> int:
    invocation.arguments.expect(0, 0)
    stdin = invocation.process.stdin
    with invocation.open_workspace(ask=None).session() as session:
        console = Console(session)
        invocation.reporter.diagnostics(console.diagnostics)
        for entry in _typed() if stdin.isatty() else _entries(lambda _: stdin.readline() or None):
            if entry == "exit":
                break
            try:
                answer = _HELP if entry == "help" else entry and format_value(console.evaluate(entry))
            except Exception as problem:
                invocation.reporter.diagnostics(list(explain(problem)))
                if not stdin.isatty():
                    return 1
            else:
                invocation.reporter.message(printable(answer))
    return 0


def _typed() -> Iterator[str]:
    """Ctrl-C drops what has been typed, and Ctrl-D ends."""
    import readline  # noqa: F401 (it gives `input` editing and history)

    def read(continuing: bool) -> str | None:
        try:
            return input("  " if continuing else "> ")
        except EOFError:
            print()
            return None

    signal.signal(signal.SIGINT, signal.default_int_handler)
    while True:
        try:
            yield from _entries(read)
            return
        except KeyboardInterrupt:
            print()


def _entries(read: Callable[[bool], str | None]) -> Iterator[str]:
    """Joins lines until their brackets close. One that the input leaves open is yielded too, for its error."""
    lines: list[str] = []
    depth = 0
    while (line := read(bool(lines))) is not None:
        line = line.removeprefix("\ufeff").strip()
        continued = line.endswith("\\") and not line.endswith("\\\\")
        lines.append(line[:-1] if continued else line + "\n")
        depth += _opened(line)
        if depth <= 0 and not continued:
            yield "".join(lines).strip()
            lines, depth = [], 0
    if lines:
        yield "".join(lines).strip()


def _opened(line: str) -> int:
    """How many more brackets a line opens than it closes."""
    earlier = line.count("}")  # the tokenizer needs a brace to close
    depth = -earlier
    with suppress(IndexError, AssertionError):  # a string that does not end, which the parser will report
        for token in tokenize("{" * earlier + line):
            depth += (token.kind in ("(", "[", "{")) - (token.kind in (")", "]", "}"))
    return depth


COMMAND = Command(
    run,
    "[options]",
    "Evaluates expressions, typed or piped in, with the root module's names and the values in the state.\n"
    "It changes nothing and calls no cloud.",
    (STATE, INPUT, *VARIABLES, *MESSAGES),
)
