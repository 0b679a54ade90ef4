"""Shell completion, and the help that comes from the same declarations."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from berm import Workspace
from berm.addresses import format_key
from berm.cli.completion import candidates
from berm.cli.main import COMMANDS, load_command
from berm.cli.shells import SCRIPTS
from tests.backends.gitlab import GitLab
from tests.backends.places import Place, http
from tests.support.project import Project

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
    command, flags = load_command(name), candidates(f"berm {name} -")
    assert shown.stdout.startswith(f"Usage: berm [global options] {name}")
    assert command.description.endswith(".")
    for flag in command.flags:
        assert flag.help.endswith(".")
        assert f"-{flag.form} {flag.help}" in shown.text
        assert flag.help in flags.values()


KEYS = ["a b", "b'c", 'c"d', "d$(touch ran)`touch ran`!x", "e:f=g\\h", "f*;é"]
STACK = f"""
resource "terraform_data" "web" {{ for_each = toset({json.dumps(KEYS, ensure_ascii=False)}) }}
output "address" {{ value = 1 }}
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("stack")).write(STACK)
    project.write('resource "terraform_data" "it" {}', "part/main.tf")
    project.write('module "part" {\nsource = "./part"\ncount = 1\n}', "part.tf").apply()
    project.run("workspace", "new", "staging")
    project.run("workspace", "select", "default")
    return project.write('resource "terraform_data" "new" {}\nvariable "unset" {}', "new.tf")


def offered(project, line):
    lines = project.run("completion", f"-line={line}", "fish", TF_CLI_ARGS="").stdout.splitlines()
    return [line for line in lines if "web[" not in line]


INSTANCE = "module.part[0].terraform_data.it"
STORED = ["terraform_data.web", "module.part", "module.part[0]", INSTANCE]


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("berm plan -target ", [*STORED, "terraform_data.new"]),
        ("berm apply -replace=", [f"-replace={INSTANCE}"]),
        ("berm state mv -dry-run terraform_data.web ", STORED),
        ("berm state show ", [INSTANCE]),
        ("berm import ", ["terraform_data.new", "terraform_data.web", "module.part"]),
        ("berm output -raw ", ["address"]),
        ("berm workspace select ", ["default", "staging"]),
        ("berm -chdir=part output -state ../terraform.tfstate ", ["address"]),
        *((line, []) for line in ("berm -sandbox taint ", "berm -chdir=nowhere taint ", "berm output address ")),
    ],
)
def test_names(stack, line, names):
    assert sorted(offered(stack, line)) == sorted(names)


def test_types_are_offered_even_beside_a_broken_configuration(project):
    types = offered(project.write("resource {"), "berm docs ")
    assert {"openstack_compute_instance_v2", "data.openstack_images_image_v2", "terraform_data"} <= set(types)


def test_names_need_no_lock_and_change_no_file(stack):
    with Workspace(stack.directory, environment={}).stores.editing("test"):
        before = {path: path.stat().st_mtime_ns for path in stack.directory.rglob("*")}
        assert offered(stack, "berm taint ") == [INSTANCE]
        assert {path: path.stat().st_mtime_ns for path in stack.directory.rglob("*")} == before


def test_a_silent_backend_is_given_up(project):
    with GitLab() as server:
        place = Place(project.directory, *http(server.server_port, "it"))
        checkout = place.checkout('resource "terraform_data" "it" { count = 1 }')
        checkout.apply()
        with server.turn:
            assert offered(checkout, "berm plan -target ") == ["terraform_data.it"]


def test_a_script_from_before_names_gets_none(stack):
    assert stack.run("completion", "-line=berm taint ").stdout == ""


def typed_into(shell, project, lines):
    """The arguments that berm gets for each line, typed at an interactive shell."""
    program = shutil.which(shell) or pytest.skip(f"needs {shell} on PATH")
    project.run("completion", "-install", shell)
    record = project.directory / f"{shell}.words"
    body = f"printf '%s\\n' ARGUMENTS '' >> {record}"
    if shell == "fish":
        stand_in = f"function berm; {body.replace('ARGUMENTS', '$argv')}; end"
    else:
        stand_in = f"""berm() {{ {body.replace("ARGUMENTS", '"$@"')}; }}"""
    variables = {**project.environment, "PATH": PATH, "TF_CLI_ARGS": "-input=false", "TERM": "xterm", "LANG": "C.UTF-8"}
    keyboard, terminal = os.openpty()
    own_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    words = [sys.executable, "-c", own_terminal, program, "-i"]
    with subprocess.Popen(words, stdin=terminal, cwd=project.directory, env=variables):
        os.close(terminal)
        os.write(keyboard, "\n".join([stand_in, *lines, "exit\n"]).encode())
        with suppress(OSError):
            while os.read(keyboard, 4096):
                pass
    os.close(keyboard)
    return [each.split("\n") for each in record.read_text().split("\n\n")[:-1]]


@pytest.mark.parametrize("shell", SCRIPTS)
def test_an_installed_script_works_in_its_shell(stack, shell):
    web = {key[0]: f"terraform_data.web{format_key(key)}" for key in KEYS}
    expected = {
        "berm state pul\t-no-c\t": ["state", "pull", "-no-color"],
        "berm plan -ou\tnew.t\t": ["plan", "-out=new.tf"],
        **{f'berm taint terraform_data.web\\[\\"{first}\t': ["taint", web[first]] for first in web},
        **{f"berm plan -target='terraform_data.web[\"{first}\t": ["plan", f"-target={web[first]}"] for first in "ab"},
        "berm plan '-replace=terraform_data.web[\"e\t": ["plan", f"-replace={web['e']}"],
        'berm state rm "terraform_data.web[\\"d\t': ["state", "rm", web["d"]],
    }
    assert typed_into(shell, stack, expected) == list(expected.values())
    assert not (stack.directory / "ran").exists()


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
