"""Finds the command, runs it, and turns whatever goes wrong into a message and an exit code."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from berm.api.garbage import THRESHOLDS
from berm.cli.flags import NO_COLOR, Arguments, Flag, UsageError, describe
from berm.cli.invocation import Command, Invocation, Process

# Each lives in the module of its name under `berm.cli.commands`, and is imported only when it runs.
COMMANDS = {
    "init": "Prepare a folder for the other commands",
    "validate": "Check the configuration, without a cloud",
    "plan": "Show the changes that the configuration needs",
    "apply": "Make those changes",
    "destroy": "Destroy all that the state holds",
    "adopt": "Write configuration for what a project already runs",
    "completion": "Set up completion for bash, zsh or fish",
    "console": "Try expressions at a prompt",
    "docs": "Print the reference of a resource type or data source",
    "fmt": "Rewrite files in the standard style",
    "force-unlock": "Release a lock that has outlived its run",
    "get": "Download modules",
    "graph": "Print the dependency graph for Graphviz",
    "import": "Bring an existing object into the state",
    "metadata functions": "Print the signatures of the functions",
    "output": "Show the root module's outputs",
    "providers lock": "Add providers' checksums to the lock file",
    "providers mirror": "Copy providers into a mirror",
    "providers schema": "Print the providers' schemas",
    "providers": "Show which providers are needed",
    "refresh": "Update the state to match the cloud",
    "sandbox serve": "Run the sandbox cloud for other clients",
    "show": "Show the state or a saved plan",
    "state history": "List the earlier versions of the state",
    "state list": "List the resources in the state",
    "state mv": "Give something in the state another address",
    "state pull": "Print the state",
    "state push": "Replace the state with a file",
    "state replace-provider": "Hand resources to another provider",
    "state restore": "Bring an earlier version of the state back",
    "state rm": "Forget something, and leave it in the cloud",
    "state show": "Show one instance in the state",
    "taint": "Mark an instance for replacement",
    "test": "Run the module's tests",
    "untaint": "Take that mark off again",
    "upgrade": "Rewrite a configuration for Terraform 0.11",
    "version": "Show berm's version",
    "workspace delete": "Delete a workspace",
    "workspace list": "List the workspaces",
    "workspace new": "Make a workspace and select it",
    "workspace select": "Select a workspace",
    "workspace show": "Print the selected workspace's name",
}

GLOBAL_FLAGS = (
    Flag("chdir", "Work in this folder.", "DIR", None),
    Flag("sandbox", "Use a local stand-in for the cloud, and a state of its own."),
    Flag("sandbox-allow", "Let this provisioner or plugin run in the sandbox. Repeatable.", "NAME"),
    Flag("install-autocomplete", "The same as completion -install."),
    Flag("uninstall-autocomplete", "The same as completion -uninstall."),
    Flag("help", "Show this help, or a command's."),
    Flag("version", "The same as the version command."),
)
_HELP = ("-h", "-help", "--help")
_ALIASES = {"state ls": "state list", "state move": "state mv", "state remove": "state rm"}
_ALIASES |= {name.replace("workspace", "env"): name for name in COMMANDS if name.startswith("workspace ")}
# The peers take these even after the positional arguments.
_ANYWHERE = ("-no-color", "-compact-warnings", "-concise")
_ABSENT = ("login", "logout")


def load_command(name: str) -> Command:
    command: Command = import_module("berm.cli.commands." + name.replace(" ", "_").replace("-", "_")).COMMAND
    return command if NO_COLOR in command.flags else command._replace(flags=(*command.flags, NO_COLOR))


def main(words: Sequence[str], process: Process) -> int:
    name = ""
    try:
        options = Arguments((*GLOBAL_FLAGS, Flag("h", ""), Flag("v", ""), NO_COLOR), words)
        rest = ["version"] * (options["version"] or options["v"]) + options.positional
        for verb in "install", "uninstall":
            rest[:0] = ["completion", f"-{verb}"] * options[f"{verb}-autocomplete"]
        wants_help = options["help"] or options["h"] or any(word in _HELP for word in rest)
        pair = " ".join(rest[:2])
        name = next((name for name in (_ALIASES.get(pair, pair), *rest[:1]) if name in COMMANDS), "")
        if not name:
            return _no_command(rest, wants_help, process)
        command = load_command(name)
        flags = command.flags
        if wants_help:
            usage = f"Usage: berm [global options] {name} {command.usage}".rstrip()
            process.stdout.write(f"{usage}\n\n{command.description}\n\nOptions:\n{describe(flags)}\n")
            return 0
        own = ["-no-color"] * options["no-color"] + _from_environment(name, process) + rest[name.count(" ") + 1 :]
        own.sort(key=lambda word: word not in _ANYWHERE)
        invocation = Invocation(process, options, Arguments(flags, own))
        if not invocation.directory.is_dir():
            raise UsageError(f"-chdir names {invocation.directory}, which is not a folder.")
        code = _run_command(command, invocation)
        if code == 1 and name != "upgrade" and (errors := getattr(invocation.reporter, "errors", None)):
            from berm.cli.upgrade_hint import suggest_upgrade

            suggest_upgrade(invocation, errors)
        return code
    except UsageError as problem:
        process.stderr.write(f'Error: {problem}\n\nFor usage, run "berm {name + " " * bool(name)}-help".\n')
        return 1


def _run_command(command: Command, invocation: Invocation) -> int:
    try:
        return command.run(invocation)
    except (UsageError, BrokenPipeError):
        raise
    except Exception as problem:
        from berm.diagnostics import explain

        invocation.reporter.diagnostics(list(explain(problem)))
        return 1


def _from_environment(name: str, process: Process) -> list[str]:
    words = []
    for variable in ("TF_CLI_ARGS_" + name.replace(" ", "_").replace("-", "_"), "TF_CLI_ARGS"):
        if text := process.environment.get(variable):
            import shlex

            try:
                words += shlex.split(text)
            except ValueError as problem:
                raise UsageError(f"{variable} cannot be split into arguments: {problem}.") from None
    return words


def _no_command(words: list[str], wants_help: bool, process: Process) -> int:
    """Lists the commands, or those of the group that was named."""
    words = [word for word in words if not word.startswith("-")]
    if words and words[0] in _ABSENT:
        raise UsageError(f'berm has no "{words[0]}" command: it neither obtains nor stores tokens for a remote host.')
    group = {name: summary for name, summary in COMMANDS.items() if not words or name.split()[0] == words[0]}
    if not group or len(words) > 1:
        from berm.diagnostics import did_you_mean

        wanted = " ".join(words[: 2 if group else 1])
        raise UsageError(f'berm has no command named "{wanted}".{did_you_mean(wanted, COMMANDS)}')
    commands = "\n".join(f"  {name:<24}{summary}" for name, summary in group.items())
    text = f"Usage: berm [global options] COMMAND [options]\n\nCommands:\n{commands}\n\nGlobal options:\n"
    (process.stdout if wants_help else process.stderr).write(text + describe(GLOBAL_FLAGS) + "\n")
    return 0 if wants_help else 1 if words else 127


def _handle_signals(process: Process) -> None:
    signalled = False

    def say(text: str) -> None:
        with suppress(OSError):
            if process.draws_panel:
                os.write(1, b"\x1b[J")  # the panel is below the cursor
            os.write(2, f"\n{text}\n".encode())  # the interrupted code may be in the middle of a buffered write

    def handle(number: int, frame: object) -> None:
        nonlocal signalled
        if signalled and number != signal.SIGHUP:
            say("Two interrupts received. Exiting now; the next run recovers from the journal.")
            os._exit(1)
        signalled = True
        if not process.interrupt():
            raise KeyboardInterrupt
        say("Interrupt received. Starting nothing new, and saving what is done. Interrupt again to exit at once.")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, handle)


def _fill_closed_streams() -> None:
    """Otherwise the next file that is opened, such as the state, would take a closed stream's number."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def run() -> NoReturn:
    _fill_closed_streams()
    gc.set_threshold(*THRESHOLDS)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    code = 1
    try:
        process = Process(os.environ, Path.cwd(), sys.stdin, sys.stdout, sys.stderr)
        _handle_signals(process)
        if os.environ.get("TF_LOG") or os.environ.get("OS_DEBUG", "").lower() not in ("", "0", "false"):
            from berm.cli.logs import start_logging

            start_logging(os.environ)
        code = main(sys.argv[1:], process)
        sys.stdout.flush()
    except KeyboardInterrupt:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.write("\nInterrupted.\n")
    except BrokenPipeError:
        code = 1
    except OSError as problem:
        sys.stderr.write(f"Error: {problem}\n")
        code = 1
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(code)  # everything is closed by now; freeing a large plan object by object would take a while
