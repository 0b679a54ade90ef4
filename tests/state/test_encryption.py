"""OpenTofu's encryption block."""

import gzip
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support.project import Project

SAMPLES = Path(__file__).parent / "samples"
SECRET, PASSPHRASE = "canary-in-the-state", "correct horse battery staple"
STACK = f"""
variable "size" {{ default = 1 }}
resource "terraform_data" "a" {{ input = ["{SECRET}", var.size] }}
output "secret" {{ value = terraform_data.a.input[0] }}
"""


def key(name, extra="", passphrase=None):
    return f"""
      key_provider "pbkdf2" "{name}" {{
        {passphrase or f'passphrase = "{PASSPHRASE} {name}"'}
        iterations    = 200000
        hash_function = "sha256"
        {extra}
      }}
      method "aes_gcm" "{name}" {{ keys = key_provider.pbkdf2.{name} }}
    """


def target(kind, method, fallback=None, extra=""):
    def reference(name):
        return f"method = method.{'unencrypted' if name == 'plain' else 'aes_gcm'}.{name}"

    return (
        f"{kind} {{\n{reference(method)}\n{extra}\n"
        + (f"fallback {{ {reference(fallback)} }}\n" * bool(fallback))
        + "}\n"
    )


PLAIN = 'method "unencrypted" "plain" {}\n'
BOTH = key("one") + target("state", "one") + target("plan", "one")


def encrypt(project, text):
    return project.write(f"terraform {{\nencryption {{\n{text}\n}}\n}}\n", "encryption.tf")


def in_the_clear(folder):
    def content(path):
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".tf", ".hcl")]
    return [path.name for path in files if SECRET.encode() in content(path)]


SETUPS = {
    "defaults": f'key_provider "pbkdf2" "one" {{ passphrase = "{PASSPHRASE}" }}\n'
    'method "aes_gcm" "one" { keys = key_provider.pbkdf2.one }\n',
    "options": key("one", 'key_length = 16\nsalt_length = 7\nencrypted_metadata_alias = "other"').replace(
        "{ keys = key_provider.pbkdf2.one }", "{\nkeys = key_provider.pbkdf2.one\naad = [1, 2, 255]\n}"
    ),
    "chain": key("base") + key("one", passphrase="chain = key_provider.pbkdf2.base"),
}


@pytest.mark.parametrize("setup", SETUPS)
def test_the_tools_read_each_other(project, tofu, setup):
    encrypt(project.write(STACK), SETUPS[setup] + target("state", "one", extra="enforced = true"))
    tools = [project, project.using(tofu)]
    for size in range(3):
        tools[size % 2].apply(f"-var=size={size}")
        assert "encrypted_data" in project.state()
    project.assert_no_changes("-var=size=2")
    assert tools[1].outputs() == {"secret": SECRET}


def test_nothing_is_written_in_the_clear(project, hold, monkeypatch):
    encrypt(project.write(STACK, "stack.tf"), BOTH)
    project.apply()
    project.run("plan", "-var=size=2", "-out=saved")
    assert SECRET in project.run("show", "saved").text
    project.run("apply", "saved")
    project.run("state", "mv", "-state-out=other.tfstate", "terraform_data.a", "terraform_data.b")
    process = hold()
    process.kill()
    process.wait()
    (project.directory / "go").touch()
    names = {path.name for path in project.directory.iterdir()}
    assert names > {"saved", *(f"terraform.tfstate.{kind}" for kind in ("journal", "backup", "history"))}
    assert in_the_clear(project.directory) == []
    assert "terraform_data.first" in project.run("plan").text.partition("Recovered")[2]

    def full(source, destination):
        if Path(destination).name == "terraform.tfstate":
            raise OSError(28, "No space left on device")
        os.rename(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full)
        rescue = Path(re.search(r"also in (\S+),", project.apply("-var=size=3", code=1).text)[1])
    assert in_the_clear(rescue.parent) == []
    project.run("state", "push", "-force", rescue)
    project.assert_no_changes("-var=size=3")


def test_a_tests_state_is_encrypted(project):
    copy = 'resource "terraform_data" "b" {\ninput = terraform_data.a.id\nprovisioner "local-exec" {\n%s\n}\n}\n'
    encrypt(project.write(STACK + copy % 'command = "cp -r .berm-test copy"'), BOTH)
    project.write('run "one" {}\n', "main.tftest.hcl").run("test")
    assert list(project.directory.glob("copy/*.journal")) and in_the_clear(project.directory) == []


def test_turning_it_on_changing_the_key_and_turning_it_off(project):
    for size in range(3):
        project.write(STACK).apply(f"-var=size={size}")
    assert "is not encrypted" in encrypt(project, BOTH).run("plan", code=1).text
    encrypt(project, key("one") + PLAIN + target("state", "one", "plain")).apply("-var=size=2")
    assert in_the_clear(project.directory) == []
    encrypt(project, key("one") + key("two") + target("state", "two", "one")).apply("-var=size=2")
    assert "no key from" in encrypt(project, BOTH).run("plan", code=1).text
    encrypt(project, key("two") + target("state", "two")).run("state", "restore", "-auto-approve", "1")
    encrypt(project, key("two") + PLAIN + target("state", "plain", "two")).apply("-var=size=0")
    (project.directory / "encryption.tf").unlink()
    project.assert_no_changes("-var=size=0")


def test_history_in_the_clear_does_not_outlast_a_peers_migration(project, tofu):
    for size in range(2):
        project.write(STACK).apply(f"-var=size={size}")
    encrypt(project, key("one") + PLAIN + target("state", "one", "plain")).using(tofu).apply()
    encrypt(project, BOTH).apply("-var=size=5")
    assert in_the_clear(project.directory) == []


@pytest.mark.parametrize("change", ["passphrase", "data", "block"])
def test_an_unreadable_state_is_left_alone(project, change):
    encrypt(project.write(STACK), BOTH).apply()
    state = project.state()
    if change == "data":
        state["encrypted_data"] = state["encrypted_data"][4:]
    project.write(json.dumps(state), "terraform.tfstate")
    encrypt(project, {"passphrase": BOTH.replace("horse", "mule"), "data": BOTH, "block": ""}[change])
    assert "it is encrypted, and" in project.apply(code=1).text
    assert project.state() == state


@pytest.mark.parametrize("syntax", ["hcl", "json"])
def test_the_environment_completes_the_block(project, syntax):
    provider = {"passphrase": f"{PASSPHRASE} one", "iterations": 200000, "hash_function": "sha256"}
    as_json = {
        "key_provider": {"pbkdf2": {"one": provider}},
        "method": {"aes_gcm": {"one": {"keys": "${key_provider.pbkdf2.one}"}}},
        "state": {"method": "method.aes_gcm.one"},
    }
    text = json.dumps(as_json) if syntax == "json" else key("one") + target("state", "one", extra="enforced = false")
    encrypt(project.write(STACK), "state { enforced = true }")
    assert 'needs a "method"' in project.apply(code=1).text
    plain = PLAIN + target("state", "plain", extra="enforced = false")
    assert "forbidden" in project.apply(code=1, TF_ENCRYPTION=plain).text
    project.apply(TF_ENCRYPTION=text)
    encrypt(project, BOTH).assert_no_changes()


@pytest.mark.parametrize("kind", ["sensitive", "ephemeral"])
def test_a_passphrase_from_a_variable(project, kind):
    encrypt(project.write(STACK + f'variable "key" {{ {kind} = true }}'), re.sub('"correct.*"', "var.key", BOTH))
    given = f"-var=key={PASSPHRASE}"
    project.run("plan", given, "-out=saved")
    assert "No value for required variable" in project.run("apply", "saved", code=1).text
    project.run("apply", given, "saved")
    assert project.run("output", "-raw", given, "secret").stdout == SECRET


def test_a_plan_in_the_clear_is_refused(project):
    project.write(STACK).run("plan", "-out=saved")
    assert "is not encrypted" in encrypt(project, BOTH).run("apply", "saved", code=1).text


def test_remote_state_has_keys_of_its_own(project, tmp_path):
    for name in ("one", "two"):
        encrypt(Project(tmp_path / name).write(STACK), key(name) + target("state", name)).apply()
    source = 'data "terraform_remote_state" "{0}" {{\nbackend = "local"\n'
    source += 'config = {{ path = "{1}/{0}/terraform.tfstate" }}\n}}\n'
    project.write(source.format("two", tmp_path), "child/main.tf")
    project.write(source.format("one", tmp_path) + 'module "child" { source = "./child" }\n')
    assert "it is encrypted" in encrypt(project, BOTH).run("plan", code=1).text
    targets = target("default", "one") + target('remote_state_data_source "child.two"', "two")
    encrypt(project, key("one") + key("two") + f"remote_state_data_sources {{\n{targets}}}").apply()
    assert len(project.instances()) == 2


STATE = target("state", "one")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('key_provider "aws_kms" "one" {}', 'no key_provider "aws_kms"'),
        ('method "external" "one" {}', 'no method "external"'),
        (key("one").replace(f"{PASSPHRASE} one", "correct") + STATE, "at least 16 characters"),
        (key("one").replace("200000", "1000") + STATE, '"iterations" must be from 200000'),
        (key("one").replace("sha256", "md5") + STATE, '"hash_function"'),
        (key("one", "key_length = 20") + STATE, "16, 24 or 32"),
        (key("one", "colour = 1") + STATE, '"colour" is not expected'),
        (key("one", passphrase="chain = key_provider.pbkdf2.one") + STATE, "circle"),
        (key("one") + target("state", "ome"), 'Did you mean "method.aes_gcm.one"'),
        (key("one") + key("one") + STATE, "already a block"),
        (key("one") + PLAIN + target("state", "one", "plain", "enforced = true"), "forbidden"),
        (f'key_provider "pbkdf2" "one" {{ passphrase = "{PASSPHRASE}" 1 }}', "TF_ENCRYPTION:1"),
    ],
)
def test_a_bad_setting_is_named_and_the_passphrase_is_not(project, text, cause):
    said = project.write(STACK).apply(code=1, TF_ENCRYPTION=text).text
    assert cause in said and "correct" not in said and not project.state_path.exists()


def test_the_stored_samples_open(project):
    """OpenTofu wrote the state, and berm the journal on top of it."""
    shutil.copy(SAMPLES / "encrypted.tfstate", project.state_path)
    shutil.copy(SAMPLES / "format-2-encrypted.journal", project.directory / "terraform.tfstate.journal")
    assert "Recovered" in encrypt(project.write(STACK), BOTH).run("plan").text
    assert project.run("state", "list").stdout.split() == [f"terraform_data.{name}" for name in ("a", "first", "held")]


def test_a_plan_in_the_clear_can_be_shown_but_not_applied(project):
    project.write(STACK, "stack.tf").run("plan", "-out=saved")
    encrypt(project, BOTH)
    assert "will be created" in project.run("show", "saved").text
    assert "it is not encrypted" in project.run("apply", "saved", code=1).text
