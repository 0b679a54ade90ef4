"""What may come next on a command line, going by the declarations of the commands and their flags."""

import sys
from collections.abc import Sequence

from berm.cli.flags import Flag
from berm.cli.invocation import Process
from berm.cli.main import COMMANDS, GLOBAL_FLAGS, load_command
from berm.cli.shells import SCRIPTS, split_line

_SEVERAL = ("state list", "state mv", "state rm")  # take more than one name
# The kind of name that a flag or a command takes. `known_names` finds them.
_NAMES = {
    **dict.fromkeys(("-target", "-exclude"), "targets"),
    **dict.fromkeys(("-replace", "taint", "untaint"), "managed"),
    **dict.fromkeys(_SEVERAL, "stored"),
    **dict.fromkeys(("workspace select", "workspace delete"), "workspaces"),
    "state show": "instances",
    "import": "blocks",
    "output": "outputs",
    "docs": "types",
}
_FINDING_STATE = ("chdir", "sandbox", "state", "var", "var-file")


def candidates(line: str, process: Process | None = None) -> dict[str, str]:
    """Whole words for the one that ends the line, each with its description. With none, a shell offers files.

    Given a process, they include names from its folder. Those have no description, and are left to the shell to filter.
    """
    *before, word = split_line(line)[0]
    name = ""
    options: list[str] = []
    flags: Sequence[Flag] = GLOBAL_FLAGS
    words = iter(before[1:])
    for each in words:
        if not each.startswith("-"):
            if name not in _SEVERAL:
                name = f"{name} {each}".strip()
                flags = (*load_command(name).flags, Flag("help", "Show the help.")) if name in COMMANDS else ()
            continue
        if any(flag.value and flag.name == each.lstrip("-") for flag in flags):
            if (value := next(words, None)) is None:  # the word is this flag's value
                return _names(f"-{each.lstrip('-')}", "", options, process)
            each = f"{each}={value}"
        if each.lstrip("-").partition("=")[0] in _FINDING_STATE:
            options.append(each)
    head, equals, _ = word.partition("=")
    if word.startswith("-") and equals and any(flag.value and flag.name == head.lstrip("-") for flag in flags):
        return _names(f"-{head.lstrip('-')}", f"{head}=", options, process)
    if word.startswith("-"):
        dashes = "--" if word.startswith("--") else "-"
        found = {dashes + flag.form.removesuffix(flag.value): flag.help for flag in flags}
    elif name in _NAMES:
        return _names(name, "", options, process)
    else:
        found = _next_words(name)
    return {text: about for text, about in found.items() if text.startswith(word) and not (text == word and equals)}


def _next_words(name: str) -> dict[str, str]:
    if name == "completion":
        return {shell: f"The script for {shell}" for shell in SCRIPTS}
    found: dict[str, str] = {}
    for command, summary in COMMANDS.items():
        if not name or command.startswith(f"{name} "):
            first, _, rest = command.removeprefix(name).strip().partition(" ")
            found[first] = found.get(first, f"The {first} commands") if rest else summary
    return found


def _names(taker: str, prefix: str, options: list[str], process: Process | None) -> dict[str, str]:
    if process is None or taker not in _NAMES:
        return {}
    import subprocess

    done = subprocess.run(
        [sys.executable, "-P", "-X", "utf8", "-m", "berm.cli.known_names", _NAMES[taker], *options],
        cwd=process.cwd,
        env=process.environment,
        input="",
        capture_output=True,
        encoding="utf-8",
        start_new_session=True,
    )
    return {prefix + name: "" for name in done.stdout.splitlines()}
