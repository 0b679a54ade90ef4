"""`show -html`: what the page holds, and how it behaves in Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from berm import Workspace
from berm.api.saved_plans import load_plan
from berm.views.page.topology import Topology
from tests.support.project import Project
from tests.views.changing_stack import AWKWARD, SECRET, plan_changes


@pytest.fixture(scope="module")
def changing(tmp_path_factory):
    return plan_changes(tmp_path_factory.mktemp("changing"), "web=12")


@pytest.fixture
def sandboxed(tmp_path):
    return Project(tmp_path, prefix=["-sandbox"])


def page_of(project):
    return project.run("show", "-html", "plan").stdout


def pictured(page):
    """The first line of each shape's tooltip."""
    svg = ElementTree.fromstring(re.search("<svg.*</svg>", page, re.DOTALL)[0])
    return {title.text.split("\n")[0] for title in svg.iter("title")}


def links(project):
    with Workspace(project.directory, sandbox=True, environment=project.environment).session("test") as session:
        topology = Topology(load_plan(session, project.directory / "plan"))
    return {(one.label, other.label): fate for one, ends in topology.links.items() for other, fate in ends.items()}


def test_the_picture_has_each_object_with_its_fate(changing):
    assert pictured(page_of(changing)) >= {
        "network ext-net: keep",
        "router edge: keep",
        "network storage: create",
        "subnet 10.7.0.0/16: create",
        "server web-0: keep",
        "server web-1: update",
        "server web-12: create",
        "volume web-12-logs: create",
        "volume spare: update",
        "server (sensitive value): replace, loses data",
        f"server {AWKWARD}: destroy, loses data",
    }


def test_a_saved_plan_knows_what_joins_new_objects(changing):
    expected = {
        ("edge", "ext-net"): "keep",
        ("edge", "front"): "keep",
        ("edge", "back"): "destroy",
        ("edge", "storage"): "create",
        ("web-0", "front"): "keep",
        ("web-12", "front"): "create",
        ("web-12", "web-12-logs"): "create",
        ("(sensitive value)", "back"): "keep",
        ("(sensitive value)", "front"): "destroy",
        ("(sensitive value)", "storage"): "create",
        (AWKWARD, "back"): "destroy",
    }
    found = links(changing)
    assert {pair: found.get(pair) for pair in expected} == expected
    assert sum(one == "web-12" for one, _ in found) == 2


DISKS = """
variable "sizes" {}
data "openstack_images_image_v2" "os" { name = "cirros" }
resource "openstack_networking_network_v2" "it" {}
resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.0.0.0/24"
}
resource "openstack_compute_instance_v2" "it" {
  name        = "it"
  flavor_name = "m1.tiny"
  network { uuid = openstack_networking_subnet_v2.it.network_id }
  block_device {
    source_type           = "image"
    uuid                  = data.openstack_images_image_v2.os.id
    destination_type      = "volume"
    volume_size           = sensitive(7)
    delete_on_termination = true
  }
  dynamic "block_device" {
    for_each = split(",", var.sizes)
    content {
      source_type      = "blank"
      destination_type = "volume"
      volume_size      = block_device.value
      boot_index       = -1
    }
  }
}
"""


@pytest.fixture(scope="module")
def with_disks(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("disks"), {"TF_VAR_sizes": "1,2"}, prefix=["-sandbox"])
    project.write(DISKS).apply()
    return project


@pytest.mark.parametrize(
    ("option", "volumes"),
    [
        ("-refresh-only", "root: keep; disk 1 GB: keep; disk 2 GB: keep"),
        ("-var=sizes=1,3", "root: keep; disk 1 GB: keep; disk 3 GB: update"),
        ("-var=sizes=2", "root: keep; disk 1 GB: detach; disk 2 GB: keep"),
        ("-var=sizes=1,2,4", "root: keep; disk 1 GB: keep; disk 2 GB: keep; disk 4 GB: create"),
        ("-destroy", "root: destroy, loses data; disk 1 GB: detach; disk 2 GB: detach"),
        (
            "-replace=openstack_compute_instance_v2.it",
            "root: replace, loses data; disk 1 GB: detach; disk 2 GB: detach; disk 1 GB: create; disk 2 GB: create",
        ),
    ],
)
def test_the_picture_has_a_servers_own_disks(with_disks, option, volumes):
    with_disks.run("plan", "-out=plan", option)
    shown = {each.removeprefix("volume ") for each in pictured(page_of(with_disks)) if each.startswith("volume")}
    assert shown == set(volumes.split("; "))


def test_secrets_and_other_files_stay_out(changing):
    page = page_of(changing)
    assert SECRET not in page
    assert not re.search(r'\bsrc=|href="[^#]|url\(|@import|https?://', page)


def test_a_secret_name_that_the_cloud_repeats_is_masked(sandboxed):
    sandboxed.write("""
        resource "openstack_networking_network_v2" "a" { name = sensitive("abc") }
        resource "openstack_compute_instance_v2" "a" {
          for_each    = { marked = sensitive("ext-net"), plain = "ext-net" }
          name        = each.key
          image_name  = "cirros"
          flavor_name = "m1.tiny"
          network { name = each.value }
        }
    """).run("plan", "-out=plan", "-preflight=false")
    networks = {each for each in pictured(page_of(sandboxed)) if each.startswith("network")}
    assert networks == {"network (sensitive value): create", "network (sensitive value): keep"}


def test_a_plan_without_changes_still_has_its_picture(changing):
    changing.run("plan", "-out=same", "-var=web=12", f"-var=cache_name={AWKWARD}")
    page = changing.run("show", "-html", "same").stdout
    assert "<h1>No changes.</h1>" in page
    assert "server web-0: keep" in pictured(page)


@pytest.mark.parametrize("form", ["-html", "-markdown"])
def test_a_failed_plan_says_so(project, form):
    project.write("""
        variable "fine" { default = false }
        resource "terraform_data" "a" {
          lifecycle {
            precondition {
              condition     = var.fine
              error_message = "No."
            }
          }
        }
    """).run("plan", "-out=plan", code=1)
    assert "cannot be applied" in project.run("show", form, "plan").stdout


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("-html", "needs a saved plan"),
        ("-markdown main.tf", "not a saved plan"),
        ("-html -json plan", "Choose one"),
        ("-html -show-sensitive plan", "never shows sensitive values"),
    ],
)
def test_misuse_is_explained(changing, words, problem):
    result = changing.run("show", *words.split(), code=1)
    assert problem in result.text
    assert not result.stdout


# The page's policy lets no script be added to it, so a second page works it from outside.
DRIVER = """<iframe src="page.html" width="1200" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, one = (query) => page.querySelector(query);
  const count = (query) => page.querySelectorAll(query).length, shown = () => count("details:not([hidden])");
  const type = (text) => { one("input").value = text; one("input").dispatchEvent(new Event("input")); return shown(); };
  const click = (query) => {
    one(query).dispatchEvent(new MouseEvent("click", { bubbles: true }));
    return shown();
  };
  document.querySelector("pre").textContent = JSON.stringify((() => { SCRIPT })());
};</script>"""


@pytest.fixture
def browse(tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    offline = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    flags = [*offline.split(), "--headless", "--disable-gpu", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--allow-file-access-from-files", "--dump-dom", *["--no-sandbox"] * (os.geteuid() == 0)]

    def run(page, script, *more):
        (tmp_path / "page.html").write_text(page)
        (driver := tmp_path / "driver.html").write_text(DRIVER.replace("SCRIPT", script))
        done = subprocess.run([chromium, *flags, *more, driver.as_uri()], capture_output=True, text=True, check=True)
        return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout)[1]))

    return run


def test_searching_and_filtering_in_a_browser(changing, browse):
    script = """return {
        all: shown(), own: count("#own"), loss: one(".losses div").textContent,
        value: type("POSTGRESQL-17"), unfolded: count("details[open]:not([hidden])"),
        added: [...page.querySelectorAll("details:not([hidden]) pre .green")].map((each) => each.nextSibling.data),
        words: type('release "two"'), nothing: type("zzz"), reset: click("[type=reset]"),
        destroyed: click("button[data-fate=destroy]"), lit: count(".thing:not(.faint)"),
        group: click("#digest a"), revealed: click("a.thing[data-fate=create]"),
        background: frames[0].getComputedStyle(page.body).backgroundColor,
    }"""
    seen = browse(page_of(changing), script)
    assert AWKWARD in seen.pop("loss")
    assert sum(text.startswith(" - postgresql-17") for text in seen.pop("added")) == 2
    assert seen == {
        "all": 20,
        "own": 0,
        "value": 2,
        "unfolded": 2,
        "words": 8,
        "nothing": 0,
        "reset": 20,
        "destroyed": 2,
        "lit": 1,
        "group": 1,
        "revealed": 20,
        "background": "rgb(246, 247, 249)",
    }


def test_a_thousand_resources_in_a_dark_browser(changing, sandboxed, browse):
    sandboxed.write((changing.directory / "main.tf").read_text()).run("plan", "-out=plan", "-var=web=250")
    script = """return [
        shown(), type('"web-249-logs"'), one("svg").viewBox.baseVal.height < 1000, count("svg path"),
        page.documentElement.scrollWidth <= 1200, frames[0].getComputedStyle(page.body).backgroundColor,
    ]"""
    assert browse(page_of(sandboxed), script, "--force-dark-mode") == [1012, 1, True, 7, True, "rgb(15, 18, 23)"]
