import shlex
from pathlib import Path

from berm.cli.completion import candidates
from berm.cli.flags import Flag, UsageError
from berm.cli.invocation import Command, Invocation
from berm.cli.shells import SCRIPTS, for_bash
from berm.paths import home_folder


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    if arguments["line"] is not None:
        _answer(invocation, arguments["line"], arguments.expect(0, 1))
        return 0
    if arguments["install"] and arguments["uninstall"]:
        raise UsageError("Choose one of -install and -uninstall.")
    edits = arguments["install"] or arguments["uninstall"]
    shells = arguments.expect(0 if edits else 1, 1)
    if shells and shells[0] not in SCRIPTS:
        raise UsageError(f'There is no completion for "{shells[0]}". Choose one of {", ".join(SCRIPTS)}.')
    if not edits:
        invocation.print(SCRIPTS[shells[0]], end="")
        return 0
    from berm.state.files import reporting

    with reporting("Failed to set up completion"):
        (_install if arguments["install"] else _uninstall)(invocation, _places(invocation, shells))
    return 0


def _answer(invocation: Invocation, line: str, shells: list[str]) -> None:
    """A script that an earlier berm saved names no shell. It would not quote names, so it gets none."""
    found = candidates(line, invocation.process if shells else None)
    if shells == ["bash"]:
        lines = list(for_bash(found, line, invocation.arguments["piece"]))
    else:
        lines = [f"{word}\t{description}" if description else word for word, description in found.items()]
    invocation.print("".join(f"{each}\n" for each in lines), end="")


def _places(invocation: Invocation, shells: list[str]) -> dict[str, tuple[Path, Path]]:
    """Each shell's start-up file and berm's script for it: for the shell named, or for all that have the former."""
    variable = invocation.process.environment.get
    home = home_folder(invocation.process.environment)
    folder = Path(variable("XDG_DATA_HOME") or home / ".local/share") / "berm"
    start_ups = {
        "bash": home / ".bashrc",
        "zsh": Path(variable("ZDOTDIR") or home) / ".zshrc",
        "fish": Path(variable("XDG_CONFIG_HOME") or home / ".config") / "fish/config.fish",
    }
    shells = shells or [shell for shell, path in start_ups.items() if path.is_file()]
    if not shells:
        raise UsageError("No start-up file was found. Name the shell, as in: berm completion -install zsh")
    return {shell: (start_ups[shell], folder / f"completion.{shell}") for shell in shells}


def _install(invocation: Invocation, places: dict[str, tuple[Path, Path]]) -> None:
    """A start-up file is only ever appended to."""
    for shell, (start_up, script) in places.items():
        for path in start_up, script:
            path.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(SCRIPTS[shell])
        quoted = shlex.quote(str(script))
        line = f"test ! -f {quoted} || source {quoted}".encode()
        if not (start_up.exists() and line in start_up.read_bytes().splitlines()):
            with start_up.open("ab") as file:
                file.write(b"\n" + line + b"\n")
        invocation.print(f"{start_up} loads {script}. Start a new {shell} to use it.")


def _uninstall(invocation: Invocation, places: dict[str, tuple[Path, Path]]) -> None:
    for start_up, script in places.values():
        if script.exists():
            script.unlink()
            invocation.print(f"Removed {script}. The line for it in {start_up} now does nothing, and can be deleted.")


COMMAND = Command(
    run,
    "[options] [SHELL]",
    "Prints the script that completes commands, options, addresses, outputs and workspaces in bash, zsh or fish.",
    (
        Flag("install", "Save the script, and add a line that loads it to the shell's start-up file."),
        Flag("uninstall", "Remove the saved script."),
        Flag("line", "Print the words that can complete this command line. The scripts use it.", "TEXT", None),
        Flag("piece", "The end of that line which bash will replace.", "TEXT", ""),
    ),
)
