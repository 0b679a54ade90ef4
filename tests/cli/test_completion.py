"""Shell completion, and the help that comes from the same declarations."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from berm.cli.completion import candidates
from berm.cli.main import COMMANDS, load_command

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("berm pl", ["plan"]),
        ("berm sta", ["state"]),
        ("berm state r", ["replace-provider", "restore", "rm"]),
        ("berm providers ", ["lock", "mirror", "schema"]),
        ("berm -sandbox -chdir some ap", ["apply"]),
        ("berm -ch", ["-chdir="]),
        ("berm plan -var x=1 -ref", ["-refresh-only", "-refresh=false"]),
        ("berm plan -refresh=", ["-refresh=false"]),
        ("berm show --ht", ["--html"]),
        ("berm state mv -dr", ["-dry-run"]),
        ("berm completion z", ["zsh"]),
        *((line, []) for line in ("berm plan -out=", "berm plan -out ", "berm -chdir ", "berm apply ", "berm no -")),
    ],
)
def test_candidates(line, words):
    assert list(candidates(line)) == words


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_is_explained_and_completed(project, name):
    shown = project.run(*name.split(), "-help")
    command, offered = load_command(name), candidates(f"berm {name} -")
    assert shown.stdout.startswith(f"Usage: berm [global options] {name}")
    assert command.description.endswith(".")
    for flag in command.flags:
        assert flag.help.endswith(".")
        assert f"-{flag.form} {flag.help}" in shown.text
        assert flag.help in offered.values()


ASKING = {
    "bash": 'source ~/.bashrc; COMP_LINE="berm state pu" COMP_POINT=13; _berm; printf "%s\\n" "${COMPREPLY[@]}"',
    "zsh": "source ~/.zshrc; _describe() { print -l ${(P)2} }; words=(berm state pu) CURRENT=3 PREFIX=pu; _berm",
    "fish": 'complete -C "berm state pu"',
}


@pytest.mark.parametrize("shell", ASKING)
def test_an_installed_script_works_in_its_shell(project, shell):
    program = shutil.which(shell) or pytest.skip(f"needs {shell} on PATH")
    project.run("completion", "-install", shell)
    variables = {**project.environment, "PATH": PATH, "TF_CLI_ARGS": "-input=false"}
    lines = subprocess.check_output([program, "-c", ASKING[shell]], env=variables, text=True).splitlines()
    assert [line[:4] for line in lines] == ["pull", "push"]


def test_installing_only_appends_once_and_uninstalling_leaves_the_file(project):
    assert "Name the shell" in project.run("-install-autocomplete", code=1).stderr
    start_up = project.directory / ".bashrc"
    start_up.write_bytes(b"alias a=\xff")
    project.run("-install-autocomplete")
    installed = start_up.read_bytes()
    assert installed.startswith(b"alias a=\xff\ntest ")
    project.run("-install-autocomplete")
    project.run("-uninstall-autocomplete")
    assert start_up.read_bytes() == installed
    assert [path.name for path in project.directory.rglob("*") if path.is_file()] == [".bashrc"]


def test_an_unknown_shell_is_refused(project):
    assert "bash, zsh, fish" in project.run("completion", "csh", code=1).stderr
