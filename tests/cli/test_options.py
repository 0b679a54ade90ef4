import json
import re

import pytest

from berm.cli.main import COMMANDS

RESOURCE = 'resource "terraform_data" "a" {}\n'


def subcommands(project, *group):
    listing = project.run(*group, "-help").stdout.partition("Subcommands:" if group else "Main commands:")[2]
    return re.findall(r"^ {2,4}([a-z][a-z-]+) {2,}[A-Z]", listing, re.M)


def test_every_command_and_flag_of_tofu_is_accepted(project, tofu):
    peer = project.using(tofu)
    names = [name for name in subcommands(peer) if name not in ("login", "logout")]
    names += [f"{group} {name}" for group in names for name in subcommands(peer, group)]
    names = [name for name in names if name not in ("state", "workspace", "metadata")]
    assert len(names) > 30
    missing = [name for name in names if name not in COMMANDS]
    for name in set(names) & COMMANDS.keys():
        text = peer.run(*name.split(), "-help").stdout
        flags = set(re.findall(r"^ {1,4}-([a-z][a-z-]+)", text, re.M))
        if "legacy options supported" in text:
            flags |= {"state", "backup"} | ({"state-out"} if name != "state replace-provider" else set())
        ours = set(re.findall(r"^  -([a-z][a-z-]+)", project.run(*name.split(), "-help").stdout, re.M))
        missing += [f"{name} -{flag}" for flag in sorted(flags - ours)]
    assert missing == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_help_and_refuses_unknown_flags(project, name):
    assert project.run(*name.split(), "-help").stdout.startswith(f"Usage: berm [global options] {name}")
    assert "not defined: -nonsense" in project.run(*name.split(), "-nonsense", code=1).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("login", 'no "login" command'),
        ("logout example.com", 'no "logout" command'),
        ("pln", 'Did you mean "plan"?'),
        ("state lst", 'Did you mean "state list"?'),
        ("plan -var", "flag needs an argument"),
        ("plan -refresh=maybe", "must be true or false"),
        ("plan -parallelism=-1", "whole number"),
        ("plan -deprecation=none", "must be one of module:all"),
        ("plan somewhere", "-chdir"),
        ("taint a.b -lock=false", "Options must come first"),
        ("taint a.b[key]", "needs its quotes"),
        ("-chdir=missing plan", "not a folder"),
        ("state mv a.b", "Too few"),
        ("state push .", "Is a directory"),
        ("workspace new ..", "Invalid workspace name"),
        ("workspace new -state=missing copy", "No such file"),
        ("workspace delete ../..", "doesn't exist"),
        ("state replace-provider a/b -- -/b", "Too many"),
        ("state replace-provider a/b registry.terraform.io/-/b", "real namespace"),
        ("graph -plan=main.tf", "plan"),
        ("providers missing", "cannot be read"),
        ("import -config=missing terraform_data.a id", "cannot be read"),
        ("import terraform_data.aa id", 'Did you mean "terraform_data.a"?'),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(project, words, message):
    project.write(RESOURCE)
    assert message in project.run(*words.split(), code=1).text
    assert [path.name for path in project.directory.iterdir()] == ["main.tf"]


def test_arguments_from_the_environment_must_split(project):
    assert "TF_CLI_ARGS_state_list" in project.run("state", "list", code=1, TF_CLI_ARGS_state_list="'open").stderr


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [
        ({}, False),
        ({"FORCE_COLOR": "1"}, True),
        ({"FORCE_COLOR": "0"}, False),
        ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False),
        ({"FORCE_COLOR": "1", "TF_CLI_ARGS": "-no-color"}, False),
    ],
)
def test_a_pipe_gets_colour_only_on_request(project, variables, coloured):
    assert ("\x1b[" in project.write(RESOURCE).run("plan", **{"TF_CLI_ARGS": ""} | variables).stdout) == coloured


def test_the_log_goes_to_a_private_file(project):
    path = project.directory / "berm.log"
    project.write('resource "openstack_networking_network_v2" "a" {}')
    with project.start("-sandbox", "apply", "-auto-approve", TF_LOG="debug", TF_LOG_PATH=str(path)) as process:
        assert "[DEBUG]" not in process.communicate()[0]
    assert process.returncode == 0
    assert "[DEBUG]" in path.read_text()
    assert "[INFO] berm: berm " in path.read_text().splitlines()[0]
    assert path.stat().st_mode & 0o777 == 0o600


def test_local_deprecations_leave_out_downloaded_modules(project):
    for name, folder in ("near", "near"), ("far", ".terraform/modules/far"):
        project.write(f'variable "old" {{ deprecated = "From {name}." }}', f"{folder}/main.tf")
    record = {"Key": "far", "Source": "git::https://example.com/far.git", "Dir": ".terraform/modules/far"}
    project.write(json.dumps({"Modules": [record]}), ".terraform/modules/modules.json")
    sources = {"near": "./near", "far": record["Source"]}
    project.write(
        "".join(f'module "{name}" {{\nsource = "{source}"\nold = 1\n}}\n' for name, source in sources.items())
    )
    assert "From far." in project.run("plan", "-consolidate-warnings=false").text
    text = project.run("plan", "-consolidate-warnings=false", "-deprecation=module:local").text
    assert "From near." in text
    assert "From far." not in text
