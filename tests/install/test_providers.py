"""init against a provider registry."""

import json
import os
import threading

import pytest

from berm.diagnostics import BermError
from berm.install import checksums
from berm.install.installed import PLATFORM
from tests.install.server import SigningKey, zipped

SYSTEM = PLATFORM.replace("_", "/")


def test_requests_follow_the_protocol(folder, server):
    server.add_provider("acme/thing", "1.2.0")
    source = f"{server.host}/acme/thing"
    assert f"signed, key ID {server.key.id}" in folder.require(source).run("init").text
    assert sorted(server.paths()) == [
        "/.well-known/terraform.json",
        "/files/acme/thing/1.2.0/SHA256SUMS",
        "/files/acme/thing/1.2.0/SHA256SUMS.sig",
        f"/files/acme/thing/1.2.0/terraform-provider-thing_1.2.0_{PLATFORM}.zip",
        f"/providers/acme/thing/1.2.0/download/{SYSTEM}",
        "/providers/acme/thing/versions",
    ]
    installed = folder.find(source)
    assert installed.executable.read_text() == "acme/thing 1.2.0"
    assert installed.executable.parent == folder.directory / ".terraform/providers" / source / "1.2.0" / PLATFORM
    assert os.access(installed.executable, os.X_OK)
    assert (folder.lock_file.read_text().count('"zh:'), folder.lock_file.read_text().count(installed.checksum)) == (
        2,
        1,
    )
    folder.run("init")
    assert server.paths() == []


def test_the_lock_holds_until_upgrade(folder, server):
    server.add_provider("acme/thing", "1.2.0")
    folder.require("acme/thing").run("init")
    server.add_provider("acme/thing", "1.10.0")
    folder.forget()
    folder.run("init")
    assert folder.versions() == {"acme/thing": "1.2.0"}
    folder.require("acme/thing", version=">= 1.3").refuses("init -upgrade")
    folder.run("init", "-upgrade")
    assert folder.find("acme/thing").version == "1.10.0"
    folder.write("").run("init")
    assert folder.versions() == {}


def test_every_module_and_test_has_a_say(folder, server):
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        server.add_provider("acme/thing", version)
    server.add_provider("acme/helper", "1.0.0")
    server.add_provider("hashicorp/implied", "1.0.0")
    folder.require("acme/thing", version="< 2").require("acme/thing", version="!= 1.1.0", name="child/main.tf")
    folder.write('module "child" { source = "./child" }\ndata "implied_fact" "a" {}', "more.tf")
    folder.require("acme/helper", name="setup/main.tf")
    folder.write('run "a" {\nmodule {\nsource = "./setup"\n}\n}', "checks/a.tftest.hcl").run(
        "init", "-test-directory=checks"
    )
    assert folder.versions() == {"acme/thing": "1.0.0", "acme/helper": "1.0.0", "hashicorp/implied": "1.0.0"}


def test_a_provider_that_only_a_test_file_configures(folder, server):
    for name in ("hashicorp/configured", "hashicorp/mocked", "acme/helper"):
        server.add_provider(name, "1.0.0")
    folder.write("").require("acme/helper", name="setup/main.tf")
    blocks = 'provider "configured" {}\nprovider "helper" {}\nmock_provider "mocked" {}\n'
    folder.write(blocks + 'run "a" {\nmodule {\nsource = "./setup"\n}\n}', "tests/a.tftest.hcl").run("init")
    assert folder.versions() == {"hashicorp/configured": "1.0.0", "acme/helper": "1.0.0"}


def test_a_provider_that_only_the_state_needs(folder, server):
    server.add_provider("acme/thing", "1.0.0")
    resource = {"mode": "managed", "type": "thing_a", "name": "a", "instances": [{"attributes": {}}]}
    resource["provider"] = 'provider["registry.terraform.io/acme/thing"]'
    folder.write(json.dumps({"version": 4, "serial": 1, "lineage": "a", "resources": [resource]}), "terraform.tfstate")
    folder.write("").run("init")
    assert folder.versions() == {"acme/thing": "1.0.0"}
    folder.forget(locks=True)
    (folder.directory / "main.tf").unlink()
    folder.run("init")
    assert folder.versions() == {"acme/thing": "1.0.0"}


def test_a_native_provider_needs_nothing_and_keeps_its_entry(folder, server):
    entry = 'provider "registry.terraform.io/terraform-provider-openstack/openstack" {\n  version = "1.0.0"\n}\n'
    folder.write(entry, ".terraform.lock.hcl").write('resource "openstack_networking_network_v2" "a" {}', "net.tf")
    folder.require("terraform-provider-openstack/openstack", version="99.0.0").run("init", "-upgrade")
    assert (server.paths(), folder.lock_file.read_text()) == ([], entry)
    server.add_provider("acme/thing", "1.0.0")
    folder.require("terraform-provider-openstack/openstack", "acme/thing").run("init")
    assert folder.lock_file.read_text().endswith(entry)


@pytest.mark.parametrize(
    ("type", "environment"),
    [("openstack_not_native_v1", {}), ("openstack_networking_network_v2", {"BERM_USE_PLUGINS": "openstack"})],
)
def test_the_go_provider_is_installed_when_needed(folder, server, type, environment):
    server.add_provider("terraform-provider-openstack/openstack", "3.4.0")
    folder.require("terraform-provider-openstack/openstack").write(f'resource "{type}" "a" {{}}', "a.tf")
    folder.run("init", **environment)
    assert folder.versions() == {"terraform-provider-openstack/openstack": "3.4.0"}


def other_archive(server, document):
    server.pages[document["download_url"]] = zipped({"terraform-provider-thing": "other"})


def other_sums(server, document):
    server.pages[document["shasums_signature_url"].removesuffix(".sig")] += b"0" * 64 + b"  more\n"


def other_signer(server, document):
    path = document["shasums_signature_url"]
    server.pages[path] = SigningKey().sign(server.pages[path.removesuffix(".sig")])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (other_archive, "Checksum mismatch"),
        (other_sums, "Invalid signature"),
        (other_signer, "Invalid signature"),
        (lambda server, document: server.pages.update({document["shasums_signature_url"]: b""}), "Invalid signature"),
        (lambda server, document: document.update(signing_keys={}), "Invalid signature"),
        (
            lambda server, document: document.update(signing_keys={"gpg_public_keys": [{"ascii_armor": "x"}]}),
            "Invalid signature",
        ),
        (lambda server, document: document.update(shasum="0" * 64), "Checksum mismatch"),
        (lambda server, document: document.update(protocols=["4.0"]), "plugin protocol 4.0"),
        (lambda server, document: document.update(os="plan9"), "another platform"),
        (lambda server, document: document.update(download_url="file:///a.zip"), "not an HTTP or HTTPS address"),
        (lambda server, document: document.pop("shasum"), "broke the protocol"),
        (lambda server, document: server.pages.pop(document["download_url"]), "answered 404"),
        (lambda server, document: server.pages.pop("/providers/acme/thing/versions"), "Provider not found"),
        (lambda server, document: server.pages.pop("/.well-known/terraform.json"), "Not a registry"),
        (
            lambda server, document: server.pages.update({"/providers/acme/thing/versions": b"<html>"}),
            "broke the protocol",
        ),
        (lambda server, document: server.add_provider("acme/thing", "2.0.0", {"README": ""}), "has no program"),
        (lambda server, document: server.add_provider("acme/thing", "2.0.0", {"../a": ""}), "Unsafe archive"),
    ],
)
def test_a_bad_release_installs_nothing(folder, server, spoil, message):
    spoil(server, server.add_provider("acme/thing", "1.0.0"))
    folder.require(f"{server.host}/acme/thing").refuses(message)


def test_only_the_default_registry_may_lack_a_key(folder, server):
    server.add_provider("acme/thing", "1.0.0")["signing_keys"] = {"gpg_public_keys": None}
    folder.require("acme/thing").refuses("Invalid signature", OPENTOFU_ENFORCE_GPG_VALIDATION="true")
    assert "unsigned" in folder.run("init").text


def test_a_version_cannot_name_a_path(folder, server):
    server.add_provider("acme/thing", "1.0.0")
    server.pages["/providers/acme/thing/versions"]["versions"].append({"version": "9.0.0/../../a"})
    folder.require("acme/thing").run("init")
    assert folder.versions() == {"acme/thing": "1.0.0"}


def test_a_release_that_changed_since_it_was_locked(folder, server):
    server.add_provider("acme/thing", "1.0.0")
    folder.require("acme/thing").run("init")
    folder.forget()
    server.add_provider("acme/thing", "1.0.0", {"terraform-provider-thing": "changed, and signed again"})
    folder.refuses("matches none of the checksums")
    folder.refuses("matches none of the checksums", "-upgrade")


def test_a_changed_plugin_is_noticed_without_hashing_on_every_run(folder, server, monkeypatch):
    server.add_provider("acme/thing", "1.0.0")
    with pytest.raises(BermError, match="berm init"):
        folder.find("acme/thing")
    folder.require("acme/thing").run("init")
    monkeypatch.setattr(checksums, "SETTLING_SECONDS", -1)
    good = folder.find("acme/thing")
    with monkeypatch.context() as patch:
        patch.delattr(checksums, "file_digest")
        assert folder.find("acme/thing") == good
    before = good.executable.stat()
    while good.executable.stat().st_ctime_ns == before.st_ctime_ns:
        good.executable.write_text("x" * before.st_size)
        os.utime(good.executable, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(BermError, match="matches none"):
        folder.find("acme/thing")
    folder.run("init")
    assert folder.find("acme/thing") == good


def test_a_readonly_lock_file(folder, server):
    server.add_provider("acme/thing", "1.0.0")
    folder.require("acme/thing").refuses("read-only", "-lockfile=readonly")
    folder.run("init")
    folder.forget()
    text = folder.lock_file.read_text()
    folder.require("acme/thing", version="1.0.0").run("init", "-lockfile=readonly")
    assert folder.find("acme/thing").version == "1.0.0"
    folder.refuses("Incompatible options", "-lockfile=readonly", "-upgrade")
    folder.write("").refuses("read-only", "-lockfile=readonly")
    folder.refuses("the only mode", "-lockfile=other")
    assert folder.lock_file.read_text() == text


@pytest.mark.parametrize(("namespace", "same_files"), [("hashicorp", False), ("acme", True)])
def test_a_lock_file_from_terraform_pins_the_version(folder, server, namespace, same_files):
    name = f"{namespace}/thing"
    server.add_provider(name, "1.0.0")
    folder.require(f"registry.terraform.io/{name}").run("init")
    server.add_provider(name, "2.0.0")
    server.paths()
    folder.require(name).run("init")
    assert (server.paths(), folder.find(name).version) == ([], "1.0.0")
    folder.forget()
    server.add_provider(name, "1.0.0", {"terraform-provider-thing": "built again"})
    if same_files:
        folder.refuses("matches none of the checksums")
        server.add_provider(name, "1.0.0")
    folder.run("init")
    assert folder.versions() == {name: "1.0.0", f"registry.terraform.io/{name}": "1.0.0"}


def test_the_other_registrys_entry_cannot_stand_in_for_a_newer_lock(folder, server):
    server.add_provider("acme/thing", "1.0.0")
    folder.require("registry.terraform.io/acme/thing").run("init")
    folder.write(folder.lock_file.read_text() + 'provider "acme/thing" { version = "2.0.0" }', folder.lock_file.name)
    with pytest.raises(BermError, match=r"2\.0\.0 is not in"):
        folder.find("acme/thing")


def test_the_plugin_cache(folder, server, tmp_path):
    server.add_provider("acme/thing", "1.0.0")
    folder.configure('plugin_cache_dir = "$HOME/cache"')
    folder.require("acme/thing").run("init")
    cached = folder.find("acme/thing").executable.resolve()
    assert cached.is_relative_to(folder.home.resolve() / "cache")
    folder.forget()
    server.paths()
    folder.run("init")
    assert (server.paths(), folder.find("acme/thing").executable.resolve()) == ([], cached)
    folder.forget(locks=True)
    folder.run("init", TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE="1")
    assert server.paths() == ["/providers/acme/thing/versions"]
    for locks in (False, True):
        folder.forget(locks)
        cached.write_text("spoiled")
        folder.run("init")
        assert folder.find("acme/thing").executable.read_text() == "acme/thing 1.0.0"
    folder.forget()
    folder.run("init", TF_PLUGIN_CACHE_DIR=str(tmp_path / "other"))
    assert folder.find("acme/thing").executable.resolve().is_relative_to(tmp_path.resolve() / "other")


def test_downloads_run_side_by_side_with_progress(folder, server, monkeypatch):
    monkeypatch.setattr("berm.provider.streams.PROGRESS_SECONDS", 0)
    names, all_asked = ["acme/a", "acme/b", "acme/c"], threading.Barrier(3, timeout=60)
    for name in names:
        url = server.add_provider(name, "1.0.0")["download_url"]
        server.pages[url] = lambda handler, archive=server.pages[url]: [all_asked.wait(), archive][1]
    events = [json.loads(line) for line in folder.require(*names).run("init", "-json").stdout.splitlines()]
    assert events[0]["type"] == "version"
    assert any("Still downloading acme/b v1.0.0" in event["@message"] for event in events)
    assert list(folder.versions()) == names


@pytest.mark.parametrize(
    "text",
    [
        'provider "a/b" {}',
        'provider "a/b" { version = "../1.0.0" }',
        'provider "a/b" { version = 1 }',
        'provider "a/b" {\nversion = "1.0.0"\nhashes = "h1:a"\n}',
        'provider "a/b" { version = "1.0.0" }\nprovider "a/b" { version = "1.0.0" }',
        "<<<<<<< HEAD\n",
    ],
)
def test_a_damaged_lock_file_is_left_alone(folder, text):
    folder.write(text, ".terraform.lock.hcl").require("acme/thing").refuses("on .terraform.lock.hcl line")
    assert folder.lock_file.read_text() == text
