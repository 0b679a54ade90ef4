"""A plan shows how a server's user data changes, although state holds only its hash."""

import base64
import gzip
import hashlib
import json
import zlib
from pathlib import Path

import pytest

from tests.support.servers import SERVER

CONFIGURATION = """
variable "text" {}
variable "secret" {
  default   = "unguessable"
  sensitive = true
}

resource "openstack_networking_network_v2" "it" { name = var.prefix }

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.90.0.0/24"
}

resource "openstack_compute_instance_v2" "it" {
  name        = var.prefix
  image_name  = var.image
  flavor_name = var.flavor
  user_data   = %s
  network { uuid = openstack_networking_subnet_v2.it.network_id }
}
"""
OLD = "#cloud-config\nhostname: first\npassword: hunter2\npackages:\n- a\n- b\n- nginx-1\n- c\n- d\n- last\n"
NEW = OLD.replace("nginx-1", "nginx-2")
DIFF = """\
      ~ user_data           = <<-EOT # forces replacement
            # (4 unchanged lines hidden)
            - a
            - b
          - - nginx-1
          + - nginx-2
            - c
            - d
            # (1 unchanged line hidden)
        EOT
"""
UNKNOWN = "# (no diff of user_data: the state has only a hash of the old text)"
WITHHELD = "# (no diff of user_data: it is or was sensitive, binary or too long)"
HIDDEN = "# (a hidden part of user_data changed)"


class Stack:
    def __init__(self, project):
        self.project = project

    def give(self, text, expression="var.text"):
        self.project.write(CONFIGURATION % expression).write(json.dumps({"text": text}), "text.auto.tfvars.json")
        return self.project

    def plan(self, *given):
        return self.give(*given).run("plan", "-out=saved").stdout

    def store_private(self, private):
        state = self.project.state()
        state["resources"][0]["instances"][0]["private"] = base64.b64encode(private).decode()
        self.project.state_path.write_text(json.dumps(state))

    def kept(self):
        notes = json.loads(base64.b64decode(self.project.instances()[SERVER]["private"])).get("berm", {})
        packed = notes.get("user_data_text", {}).get("packed")
        return packed and zlib.decompress(base64.b64decode(packed)).decode()


@pytest.fixture
def stack(start):
    return Stack(start(""))


def test_every_view_shows_the_lines_and_state_keeps_the_hash(stack):
    project = stack.give(OLD)
    assert "nginx" not in project.apply().text
    assert project.attributes(SERVER)["user_data"] == hashlib.sha1(OLD.encode()).hexdigest()
    assert stack.kept() == OLD.replace("hunter2", "(hidden)")

    assert DIFF in stack.plan(NEW)
    assert DIFF in project.run("show", "saved").stdout
    for form in "-html", "-markdown":
        shown = project.run("show", form, "saved").stdout
        assert ("nginx-1" in shown, "nginx-2" in shown, "hunter2" in shown) == (True, True, False)
    change = project.run("show", "-json", "saved").json()["resource_changes"][0]
    assert change["change"]["after"]["user_data"] == hashlib.sha1(NEW.encode()).hexdigest()
    assert "nginx" not in json.dumps(change)

    project.run("apply", "saved")
    assert "nginx-2" in stack.kept()
    assert "user_data" not in project.run("plan", f"-replace={SERVER}").stdout


def test_hidden_parts_and_encodings(stack):
    stack.give(OLD).apply()
    shown = stack.plan(OLD.replace("hunter2", "hunter3"))
    assert (HIDDEN in shown, "hunter" in shown) == (True, False)
    shown = stack.plan(OLD.replace("hunter2", "hunter3").replace("first", "second"))
    assert (HIDDEN in shown, "+ hostname: second" in shown, "hunter" in shown) == (True, True, False)
    assert HIDDEN not in stack.plan(NEW)

    assert DIFF in stack.plan(NEW, "base64encode(var.text)")
    assert DIFF in stack.plan(NEW, "base64gzip(var.text)")
    assert DIFF in stack.plan("\ufeff" + NEW.replace("\n", "\r\n"))
    assert "only the encoding of user_data" in stack.plan(OLD, "base64gzip(var.text)")
    for data in b"\xff\x00", gzip.compress(b"a\n" * 600_000), gzip.compress(NEW.encode())[:-9]:
        assert WITHHELD in stack.plan(base64.b64encode(data).decode())


def test_json_and_text_that_comes_or_goes(stack):
    stack.give(None).apply()
    assert "+ user_data = <<-EOT # forces replacement #cloud-config" in " ".join(stack.plan(OLD).split())
    stack.give('{"port": 80, "token": "hunter2"}').apply()
    shown = stack.plan('{"port": 81, "token": "hunter2"}')
    assert ("jsonencode(" in shown, "= 80 -> 81" in shown, "hunter" in shown) == (True, True, False)
    assert "- user_data" in stack.plan(None)


def test_sensitive_text_is_neither_kept_nor_shown(stack):
    stack.give(OLD).apply()
    assert "nginx" not in stack.plan(NEW, "sensitive(var.text)")
    assert "nginx" not in stack.project.run("show", "-html", "saved").stdout
    stack.give(OLD, "sensitive(var.text)").apply()
    assert stack.kept() is None
    assert "nginx" not in stack.plan(NEW)
    stack.give(OLD).apply()
    assert stack.kept() is None
    assert WITHHELD in stack.plan(NEW)


def test_a_secret_that_lost_its_mark_on_the_way(stack):
    stack.give(OLD).apply()
    shown = stack.plan(NEW, 'base64gzip("${var.text}- ${nonsensitive(var.secret)}")')
    assert (WITHHELD in shown, "unguessable" in shown) == (True, False)
    stack.project.run("apply", "saved")
    assert stack.kept() is None


def test_text_that_is_unknown_until_apply_is_kept_too(stack):
    stack.project.write('resource "terraform_data" "late" { input = var.text }', "late.tf")
    stack.give(OLD, "terraform_data.late.output").apply()
    assert "(known after apply) # forces replacement" in stack.plan(NEW, "terraform_data.late.output")
    assert DIFF in stack.plan(NEW)


@pytest.mark.parametrize("note", [None, "damaged", {"of": "another hash", "packed": "eJwrSS0uAQAEXQHB"}])
def test_the_text_is_learnt_by_an_apply_that_changes_nothing(stack, note):
    project = stack.give(OLD)
    project.apply()
    stack.store_private(json.dumps({"berm": {"user_data_text": note}}).encode())

    assert UNKNOWN in stack.plan(NEW)
    stack.give(OLD).assert_no_changes()
    assert "0 added, 0 changed, 0 destroyed" in project.apply().text
    assert DIFF in stack.plan(NEW)


def test_the_stored_sample_still_opens(stack):
    stack.give(OLD).apply()
    stack.store_private(Path(__file__).with_name("user_data_note.json").read_bytes())
    shown = stack.plan(NEW)
    assert DIFF in shown and HIDDEN not in shown


def test_the_go_provider_shares_the_state(stack, tofu):
    peer = stack.give(OLD).using(tofu)
    peer.run("init")
    peer.apply()
    assert UNKNOWN in stack.plan(NEW)
    stack.give(OLD).apply()
    assert "changed outside" not in peer.assert_no_changes().text
    peer.apply()
    assert DIFF in stack.plan(NEW)
    peer.apply()
    assert UNKNOWN in stack.plan(OLD)


def test_a_secret_inside_a_cloudinit_config(stack, tofu):
    parts = 'data "cloudinit_config" "it" {\n part { content = %s }\n}'
    project = stack.give(OLD, "data.cloudinit_config.it.rendered").write(parts % "var.text", "parts.tf")
    project.using(tofu).run("init")
    project.apply()
    assert DIFF.splitlines()[4] in stack.plan(NEW, "data.cloudinit_config.it.rendered")
    assert WITHHELD in project.write(parts % "sensitive(var.text)", "parts.tf").run("plan", "-out=saved").stdout
    project.run("apply", "saved")
    assert stack.kept() is None


@pytest.mark.parametrize(
    ("declaration", "reference"),
    [
        ('variable "db_password" { default = "tuesday!" }', "var.db_password"),
        ('variable "users" { default = [{ name = "nginx-", token = "tuesday!" }] }', "var.users[0].token"),
        ('locals { rootpw = "tuesday!" }', "local.rootpw"),
        ('module "vault" { source = "./vault" }', "module.vault.api_key"),
    ],
)
def test_a_value_that_only_its_name_shows_to_be_secret(stack, declaration, reference):
    project = stack.give(OLD, f'"${{var.text}}password: ${{{reference}}}"').write(declaration, "values.tf")
    project.write('output "api_key" { value = "tuesday!" }', "vault/main.tf").run("get")
    project.apply()
    assert "nginx-1" in stack.kept()
    shown = stack.plan(NEW, f'base64gzip("${{var.text}}runcmd: [./setup.sh ${{{reference}}}]")')
    assert (WITHHELD in shown, "tuesday" in shown) == (True, False)
    project.run("apply", "saved")
    assert stack.kept() is None


@pytest.mark.parametrize("secret", ['sensitive("nginx-1")', "sensitive(var.text)"])
def test_a_kept_text_goes_once_it_is_known_to_hold_a_secret(stack, secret):
    """The mark is lost on the way, as in a `cloudinit_config`."""
    project = stack.give(OLD, "base64gzip(var.text)")
    project.apply()
    project.write(f'resource "terraform_data" "part" {{ input = {secret} }}', "part.tf")
    project.write(CONFIGURATION % "base64gzip(var.text)\ndepends_on = [terraform_data.part]")
    assert "1 added, 0 changed, 0 destroyed" in project.apply().text
    assert stack.kept() is None
