"""A plan shows how a server's user data changes, although state holds only its hash."""

import base64
import gzip
import hashlib
import hmac
import json
import re
import zlib
from contextlib import suppress
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tests.support.clouds import Client, eventually
from tests.support.proxy import DROP, Reply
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
# No masking knows "tuesday" for a secret.
OLD = "#cloud-config\nhostname: first\npassword: hunter2\nruncmd:\n- ./join tuesday\n- nginx-1\n- last\n"
NEW = OLD.replace("nginx-1", "nginx-2")
DIFF = """\
      ~ user_data           = <<-EOT # forces replacement
            # (5 unchanged lines hidden)
          - - nginx-1
          + - nginx-2
            # (1 unchanged line hidden)
        EOT
"""
HISTORY = "/os-instance-actions"
UNKNOWN = "# (no diff of user_data: the state has only a hash of the old text)"
WITHHELD = "# (no diff of user_data: it is or was sensitive, binary or too long)"
LOCKED = "# (no diff of user_data: the cloud gave no key to the old text)"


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

    def note(self):
        notes = json.loads(base64.b64decode(self.project.instances()[SERVER]["private"])).get("berm", {})
        return notes.get("user_data_copy", {})

    def request_id(self):
        path = f"compute/servers/{self.project.attributes(SERVER)['id']}{HISTORY}"
        (create,) = (each for each in Client(self.project.environment).get(path) if each["action"] == "create")
        return create["request_id"]

    def kept(self):
        """Opens the copy as the manual describes it."""
        if "sealed" not in (note := self.note()):
            return None
        key = hmac.digest(self.request_id().encode(), b"berm kept text 1", "sha256")
        data = base64.b64decode(note["sealed"])
        return json.loads(zlib.decompress(AESGCM(key).decrypt(data[:12], data[12:], note["of"].encode())))["text"]


def unwrapped(data):
    """The data, and all that can be had from it by undoing Base64 and zlib."""
    yield data
    for run in re.findall(rb"[A-Za-z0-9+/]{16,}=*", data):
        with suppress(ValueError):
            yield from unwrapped(base64.b64decode(run))
    with suppress(zlib.error):
        yield from unwrapped(zlib.decompress(data))


@pytest.fixture
def stack(start):
    return Stack(start(""))


@pytest.fixture
def spied(watched):
    return Stack(watched(""))


def test_every_view_shows_the_changed_lines_alone_and_state_keeps_the_hash(stack):
    project = stack.give(OLD)
    assert "nginx" not in project.apply().text
    assert project.attributes(SERVER)["user_data"] == hashlib.sha1(OLD.encode()).hexdigest()
    assert stack.kept() == OLD

    assert DIFF in stack.plan(NEW)
    assert DIFF in project.run("show", "saved").stdout
    for form in "-html", "-markdown":
        shown = project.run("show", form, "saved").stdout
        assert [word in shown for word in ("nginx-1", "nginx-2", "hunter2", "tuesday")] == [True, True, False, False]
    change = project.run("show", "-json", "saved").json()["resource_changes"][0]
    assert change["change"]["after"]["user_data"] == hashlib.sha1(NEW.encode()).hexdigest()
    assert "nginx" not in json.dumps(change)

    project.run("apply", "saved")
    assert stack.kept() == NEW
    assert "user_data" not in project.run("plan", f"-replace={SERVER}").stdout


def test_neither_an_unmarked_secret_nor_the_key_is_written_anywhere(stack):
    project = stack.give(None, 'file("boot.yaml")').write(OLD, "boot.yaml")
    # The provisioner copies the journal while it is still there.
    copier = 'provisioner "local-exec" { command = "cp *journal* copied" }'
    project.write(f'resource "terraform_data" "after" {{\ndepends_on = [{SERVER}]\n{copier}\n}}', "after.tf")
    log = {"OS_DEBUG": "1", "TF_LOG_PATH": "log"}
    said = project.start("apply", "-auto-approve", **log).communicate()[0]
    secrets = ["tuesday", stack.request_id()[4:]]
    project.write(NEW, "boot.yaml")
    said += project.start("plan", "-out=saved", **log).communicate()[0]
    assert (DIFF in said, '"request_id": "***"' in (project.directory / "log").read_text()) == (True, True)
    said += project.run("plan", "-json").text + project.run("show", "-json", "saved").text
    said += project.run("apply", "saved").text
    secrets.append(stack.request_id()[4:])

    files = [path for path in project.directory.rglob("*") if path.is_file() and path.name != "boot.yaml"]
    assert {"copied", "saved", "terraform.tfstate.backup"} <= {path.name for path in files}
    for name, data in [("output", said.encode()), *((path.name, path.read_bytes()) for path in files)]:
        data = gzip.decompress(data) if name.endswith(".gz") else data
        assert not [secret for layer in unwrapped(data) for secret in secrets if secret.encode() in layer], name


def test_the_key_is_fetched_only_for_a_change_or_a_missing_copy(spied, proxy):
    project = spied.give(OLD)
    project.apply()
    note = spied.note()
    project.write(CONFIGURATION % 'var.text\nmetadata = { a = "b" }').apply()
    project.run("plan", f"-replace={SERVER}")
    assert spied.note() == note
    spied.store_private(b"{}")
    project.assert_no_changes()
    assert not proxy.seen("GET", HISTORY)

    project.run("plan", "-out=saved")
    project.run("apply", "saved")
    state = project.state_path.read_bytes()
    project.apply()
    assert (len(proxy.seen("GET", HISTORY)), project.state_path.read_bytes()) == (1, state)
    assert DIFF in spied.plan(NEW)
    assert LOCKED in project.run("plan", "-refresh=false", "-preflight=false").stdout
    assert len(proxy.seen("GET", HISTORY)) == 2


@pytest.mark.parametrize(
    ("reply", "lasting"),
    [
        (Reply.of(403, {"forbidden": {"code": 403, "message": "Policy doesn't allow it."}}), True),
        (Reply.of(200, {"instanceActions": []}), True),
        (Reply.of(200, {"instanceActions": [{"action": "create", "request_id": "req-1"}]}), True),
        (Reply.of(200, {"instanceActions": [{"action": "create", "request_id": None}]}), True),
        (Reply(500), False),
    ],
)
def test_nothing_fails_for_lack_of_the_key(spied, proxy, reply, lasting):
    project = spied.give(OLD)
    project.apply()
    proxy.tamper = lambda request, forward: reply if request.matches("GET", HISTORY) else forward()
    assert LOCKED in spied.plan(NEW)

    spied.store_private(b"{}")
    assert "1 changed" in spied.give(OLD, 'var.text\nmetadata = { a = "b" }').apply().text
    assert ("status" in project.instances()[SERVER], spied.kept()) == (False, None)
    proxy.tamper = lambda request, forward: forward()
    project.apply()
    assert spied.kept() == (None if lasting else OLD)


def test_a_create_whose_reply_is_lost_gets_its_copy(spied, proxy):
    proxy.intercept("POST", "/servers", lambda reply: DROP)
    spied.give(OLD).apply()
    assert len(proxy.seen("GET", HISTORY)) == 1
    assert spied.kept() == OLD


def test_the_error_of_a_create_that_took_effect_does_not_show_the_key(spied, proxy, impatient):
    replies = []

    def tamper(request, forward):
        if request.matches("POST", "/servers"):
            replies.append(replies[0] if replies else forward()._replace(status=500, body=b""))
            return replies[0]
        return Reply.of(200, {"servers": []}) if request.matches("GET", "/servers/detail") else forward()

    proxy.tamper = tamper
    text = spied.give(OLD).apply(code=1).text
    proxy.tamper = lambda request, forward: forward()
    spied.project.apply()
    key = spied.request_id()
    assert (spied.kept(), f"Request ID: {key[:12]}..." in text, key[-12:] in text) == (OLD, True, False)


@pytest.mark.parametrize("lifecycle", ["", "lifecycle { create_before_destroy = true }"])
def test_a_replacement_with_the_same_text_gets_a_copy_under_its_own_key(stack, lifecycle):
    project = stack.give(OLD, f"var.text\n{lifecycle}")
    project.apply()
    project.apply(f"-replace={SERVER}")
    assert stack.kept() == OLD


@pytest.mark.parametrize("expression", ["var.text", "sensitive(var.text)"])
def test_an_unencrypted_copy_is_removed(stack, expression):
    stack.give(OLD).apply()
    copy = {"of": stack.note()["of"], "packed": base64.b64encode(zlib.compress(OLD.encode())).decode()}
    stack.store_private(json.dumps({"berm": {"user_data_text": copy}}).encode())
    stack.give(OLD, expression).apply()
    assert not [layer for layer in unwrapped(stack.project.state_path.read_bytes()) if b"tuesday" in layer]


def test_the_key_outlasts_a_resize_a_shelving_and_a_rebuild(stack, member):
    project = stack.give(OLD)
    project.apply()
    for more in 'power_state = "shelved_offloaded"', "":
        project.write((CONFIGURATION % f"var.text\n{more}").replace("var.flavor", "var.bigger_flavor")).apply()
    server = project.attributes(SERVER)
    path = f"compute/servers/{server['id']}"
    member.call("POST", f"{path}/action", {"rebuild": {"imageRef": server["image_id"]}})
    eventually(lambda: member.get(path)["status"] == "ACTIVE")
    assert "+ - nginx-2" in stack.plan(NEW)


def test_hidden_parts_and_encodings(stack):
    stack.give(OLD).apply()
    shown = stack.plan(OLD.replace("hunter2", "hunter3"))
    assert ("+ password: (hidden)" in shown, "hunter" in shown) == (True, False)

    assert DIFF in stack.plan(NEW, "base64encode(var.text)")
    assert DIFF in stack.plan(NEW, "base64gzip(var.text)")
    assert DIFF in stack.plan("\ufeff" + NEW.replace("\n", "\r\n"))
    assert "only the encoding or the layout of user_data" in stack.plan(OLD, "base64gzip(var.text)")
    for data in b"\xff\x00", gzip.compress(b"a\n" * 600_000), gzip.compress(NEW.encode())[:-9]:
        assert WITHHELD in stack.plan(base64.b64encode(data).decode())


def test_json_and_text_that_comes_or_goes(stack):
    stack.give(None).apply()
    assert "+ user_data = <<-EOT # forces replacement + #cloud-config" in " ".join(stack.plan(OLD).split())
    stack.give('{"name": "tuesday", "port": 80}').apply()
    shown = stack.plan('{"name": "tuesday", "port": 81}')
    assert ("- .port = 80" in shown, "+ .port = 81" in shown, "tuesday" in shown) == (True, True, False)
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


@pytest.mark.parametrize("note", [None, "damaged", {"of": "another hash", "sealed": "eJwrSS0uAQAEXQHB"}])
def test_the_text_is_learnt_by_an_apply_that_changes_nothing(stack, note):
    project = stack.give(OLD)
    project.apply()
    stack.store_private(json.dumps({"berm": {"user_data_copy": note}}).encode())

    assert UNKNOWN in stack.plan(NEW)
    stack.give(OLD).assert_no_changes()
    assert "0 added, 0 changed, 0 destroyed" in project.apply().text
    assert DIFF in stack.plan(NEW)


def test_the_stored_sample_still_opens(spied, proxy):
    spied.give(OLD).apply()
    spied.store_private(Path(__file__).with_name("user_data_note.json").read_bytes())
    assert LOCKED in spied.plan(NEW)
    create = {"action": "create", "request_id": "req-6bff3a86-69d8-490e-b50f-6a4bd709bde6"}
    proxy.intercept("GET", HISTORY, Reply.of(200, {"instanceActions": [create]}))
    assert DIFF in spied.plan(NEW)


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
    assert DIFF.splitlines()[3] in stack.plan(NEW, "data.cloudinit_config.it.rendered")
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
    shown = stack.plan(OLD, f'base64gzip("${{var.text}}- ./setup.sh ${{{reference}}}")')
    assert (WITHHELD in shown, "tuesday" in shown) == (True, False)
    project.run("apply", "saved")
    project.write("", "values.tf")
    shown = stack.plan(OLD)
    assert (WITHHELD in shown, "tuesday" in shown) == (True, False)


def test_a_kept_text_is_withheld_once_it_is_known_to_hold_a_secret(stack):
    project = stack.give(OLD)
    project.apply()
    project.write('resource "terraform_data" "part" { input = sensitive("nginx-1") }', "part.tf")
    assert WITHHELD in stack.plan(NEW, "var.text\ndepends_on = [terraform_data.part]")
