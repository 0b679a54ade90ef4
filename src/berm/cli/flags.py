"""Options in Go's syntax, which the peers' users have in their scripts: `-name`, `--name=false`, `-name value`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class UsageError(Exception):
    pass


class Flag(NamedTuple):
    name: str
    help: str
    value: str = ""  # what the help calls its value; a flag without one is a switch
    default: Any = False
    parse: Callable[[str], Any] = str

    @property
    def form(self) -> str:
        """As it is typed, without the dash."""
        return self.name + (f"={self.value}" if self.value else "=false" if self.default else "")


def switch_value(text: str) -> bool:
    if text not in ("1", "t", "T", "true", "TRUE", "True", "0", "f", "F", "false", "FALSE", "False"):
        raise ValueError("it must be true or false")
    return text[0] in "1tT"


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < len(text.lstrip("0")) < 10):
        raise ValueError("it must be a whole number above zero")
    return int(text)


def _limit(text: str) -> int | None:
    """Zero asks for the default, as it does with the peers."""
    return None if text == "0" else positive(text)


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"it must be one of {', '.join(choices)}")
        return text

    return parse


def duration(text: str) -> float:
    """Seconds, from such as "1m30s"."""
    from berm.durations import seconds

    if (length := seconds(text)) is None:
        raise ValueError("it must be a duration, such as 30s or 5m")
    return length


class Arguments:
    def __init__(self, flags: Sequence[Flag], words: Sequence[str]) -> None:
        """Options end at the first word that is not one."""
        self.given: list[tuple[str, Any]] = []  # in order
        self._flags = {flag.name: flag for flag in flags}
        self.positional = list(words)
        while self.positional and self.positional[0].startswith("-") and self.positional[0] != "-":
            word = self.positional.pop(0)
            if word == "--":
                break
            self._take(*word.removeprefix("-").removeprefix("-").partition("="))

    def _take(self, name: str, equals: str, text: str) -> None:
        flag = self._flags.get(name)
        if flag is None:
            from berm.diagnostics import did_you_mean

            hint = did_you_mean(f"-{name}", (f"-{known}" for known in self._flags))
            raise UsageError(f"flag provided but not defined: -{name}.{hint}")
        if flag.value and not equals:
            if not self.positional:
                raise UsageError(f"flag needs an argument: -{name}.")
            text = self.positional.pop(0)
        try:
            self.given.append((name, flag.parse(text) if flag.value else switch_value(text if equals else "true")))
        except ValueError as problem:
            raise UsageError(f'invalid value "{text}" for -{name}: {problem}.') from None

    def __getitem__(self, name: str) -> Any:
        """The last value given, or the default."""
        return next((value for given, value in reversed(self.given) if given == name), self._flags[name].default)

    def get(self, name: str, absent: Any = None) -> Any:
        """For a flag that the command may not have."""
        return self[name] if name in self._flags else absent

    def all(self, name: str) -> list[Any]:
        return [value for given, value in self.given if given == name]

    def expect(self, least: int, most: int | None) -> list[str]:
        """The positional arguments."""
        if len(self.positional) < least:
            raise UsageError("Too few command line arguments.")
        if most is not None and len(self.positional) > most:
            late = any(word.startswith("-") for word in self.positional)
            hint = " Options must come first." if late else "" if most else " Did you mean to use -chdir?"
            raise UsageError("Too many command line arguments." + hint)
        return self.positional


def describe(flags: Sequence[Flag]) -> str:
    from textwrap import fill

    lines = []
    for flag in flags:
        start = f"  -{flag.form:<31} "
        lines.append(fill(flag.help, 100, initial_indent=start, subsequent_indent=" " * 35, break_on_hyphens=False))
    return "\n".join(lines)


NO_COLOR = Flag("no-color", "Print no colour codes.")
INPUT = Flag("input", "Never ask for anything; fail instead.", default=True)
ONLY_JSON = Flag("json", "Print JSON. Required, as there is no other form.")
SHOW_SENSITIVE = Flag("show-sensitive", "Print sensitive values too.")
STATE = Flag("state", "Use this state file.", "PATH", None)
STATE_OUT = Flag("state-out", "Write the new state here, and leave the old one as it is.", "PATH", None)
BACKUP = Flag("backup", 'Keep the old state here, or nowhere for "-".', "PATH", None)
PARALLELISM = Flag("parallelism", "Have at most this many changes in flight.", "N", None, _limit)
TEST_DIRECTORY = Flag("test-directory", "Look for test files in this folder, instead of tests.", "DIR", "tests")
VARIABLES = (
    Flag("var", "Set a variable of the root module. Repeatable.", "NAME=VALUE"),
    Flag("var-file", "Set variables from a file. Repeatable.", "PATH"),
)
LOCKING = (
    Flag("lock", "Do not lock the state. Unsafe if others may run at the same time.", default=True),
    Flag("lock-timeout", "Wait this long for the state's lock.", "DURATION", 0.0, duration),
)
MESSAGES = (
    NO_COLOR,
    Flag("compact-warnings", "Show only the summaries of warnings."),
    Flag("consolidate-warnings", "Show each of many like warnings.", default=True),
    Flag("consolidate-errors", "Show many like errors as one."),
)
