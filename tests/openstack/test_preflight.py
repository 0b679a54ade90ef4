"""What would fail halfway through an apply fails at plan, and what would work raises no alarm."""

import json
from pathlib import Path

import pytest

from tests.support.proxy import Reply

FILES = Path(__file__).parent / "preflight"
FAULTY = sorted({path.name for path in FILES.iterdir()} - {"base.tf", "valid.tf"})

SERVER = """
resource "openstack_compute_instance_v2" "it" {
  count        = %d
  name         = var.prefix
  image_name   = %s
  flavor_name  = var.flavor
  network_mode = "none"
  %s
}
"""


def diagnostics(project, *command):
    events = map(json.loads, project.run(*command, "-json", code=1).stdout.splitlines())
    return [event["diagnostic"] for event in events if event["type"] == "diagnostic"]


def errors(project):
    """The text of a plan's errors, by line."""
    found = {}
    for each in diagnostics(project, "plan"):
        place = each["range"]["filename"], each["range"]["start"]["line"]
        found[place] = f"{found.get(place, '')} {each['summary']} {each['detail']}"
    return found


@pytest.fixture
def based(admin, tenant, start, prefix):
    admin.make_image(f"{prefix}-hungry", visibility="public", min_disk=500, min_ram=900000)
    project = start("", tenant).write((FILES / "base.tf").read_text(), "base.tf")
    project.apply()
    yield project
    project.write("")


def test_each_fault_is_reported_at_its_line(based):
    for name in FAULTY:
        text = (FILES / name).read_text()
        marks = {
            ("main.tf", n): line.partition("# ! ")[2] for n, line in enumerate(text.splitlines(), 1) if "# ! " in line
        }
        found = errors(based.write(text))
        assert found.keys() == marks.keys(), (name, found)
        for place, mark in marks.items():
            for words in mark.split(" ... "):
                assert words in found[place], (name, place)
        based.run("plan", "-preflight=false")


def test_the_cloud_refuses_what_the_plan_refuses(based):
    for name in FAULTY:
        based.write((FILES / name).read_text())
        refused = {each["address"].partition("[")[0] for each in diagnostics(based, "plan")}
        failed = diagnostics(based, "apply", "-auto-approve", "-preflight=false")
        assert {each["address"].partition("[")[0] for each in failed} == refused, name
        based.write("").apply()


def test_a_valid_plan_raises_no_alarm_and_applies(based):
    assert "Warning" not in based.write((FILES / "valid.tf").read_text()).apply().text
    based.destroy()


def test_what_one_resource_frees_another_can_take(based):
    text = (FILES / "base.tf").read_text()
    for name in "held", "ssh", "mine":
        text = text.replace(f'"{name}"', f'"a_{name}"')
    assert "3 added, 0 changed, 3 destroyed" in based.write(text, "base.tf").apply().text


def test_what_is_made_first_cannot_take_its_own_place(based):
    text = (FILES / "base.tf").read_text()
    for name in "held", "ssh":
        text = text.replace(f'"{name}" {{', f'"{name}" {{\n  lifecycle {{ create_before_destroy = true }}')
    replace = "-replace=openstack_networking_port_v2.held", "-replace=openstack_networking_secgroup_rule_v2.ssh"
    based.run("plan", *replace)
    assert based.write(text, "base.tf").run("plan", *replace, code=1).text.count("With create_before_destroy") == 2


def test_a_retired_image_stops_only_a_replacement(admin, start, users, prefix):
    image = admin.make_image(prefix, visibility="public")
    project = start(SERVER % (1, "var.prefix", ""), users["demo"])
    project.apply()
    admin.remove(f"image/images/{image['id']}")
    project.write(SERVER % (1, "var.prefix", 'metadata = { a = "b" }')).apply()
    assert "No such image" in project.run("plan", "-replace=openstack_compute_instance_v2.it[0]", code=1).text
    # This one is replaced only if the unknown value turns out to be a change.
    doubt = 'user_data = terraform_data.x.id == "" ? "x" : null\n}\nresource "terraform_data" "x" {'
    assert "may be replaced" in project.write(SERVER % (1, "var.prefix", doubt)).run("plan").text


def test_what_a_foreign_change_may_supply_is_not_missed(start):
    start(
        SERVER % (1, '"later"', "depends_on = [terraform_data.upload]") + 'resource "terraform_data" "upload" {}'
    ).run("plan")


@pytest.mark.parametrize("name", ['"later"', "openstack_networking_network_v2.other.id"], ids=["known", "unknown"])
def test_another_provider_block_may_make_what_is_named(start, name):
    start(f"""
        provider "openstack" {{ alias = "other" }}
        resource "openstack_networking_network_v2" "other" {{}}
        resource "openstack_networking_network_v2" "pool" {{
          provider = openstack.other
          name     = {name}
        }}
        resource "openstack_networking_floatingip_v2" "it" {{ pool = "later" }}
    """).run("plan")


@pytest.mark.parametrize("status", [403, 404])
def test_a_cloud_that_will_not_tell_raises_no_alarm(watched, proxy, status):
    project = watched(SERVER % (1, '"wrong"', 'key_pair = "wrong"\navailability_zone = "wrong"'))
    refusal = Reply.of(status, {"forbidden": {"message": "Not for you."}})
    proxy.tamper = lambda request, forward: (
        refusal if request.method == "GET" and "/v3" not in request.url else forward()
    )
    assert "Warning" not in project.run("plan").text


def test_a_failed_login_gives_one_warning(start):
    project = start(SERVER % (3, "var.image", ""))
    text = project.run("plan", OS_PASSWORD="wrong").text
    assert text.count("The plan was not checked in full") == 1


def test_checks_take_few_requests_and_none_without_changes(watched, proxy):
    def requests(*words):
        proxy.requests.clear()
        project.run("plan", *words)
        return len(proxy.requests)

    project = watched(SERVER % (1, "var.image", 'availability_zone = "nova"'))
    for_one = requests()
    project.apply()
    assert requests() == requests("-preflight=false")
    assert requests("-destroy") == requests("-destroy", "-preflight=false")
    project.destroy()
    project.write(SERVER % (200, "var.image", 'availability_zone = "nova"'))
    assert requests() == for_one <= 7


def test_released_addresses_are_losses(start):
    project = start("""
        data "openstack_networking_network_v2" "outside" { name = var.external_network }
        resource "openstack_networking_floatingip_v2" "it" { pool = var.external_network }
        resource "openstack_networking_router_v2" "it" {
          external_network_id = data.openstack_networking_network_v2.outside.id
        }
        resource "openstack_compute_keypair_v2" "it" { name = var.prefix }
    """)
    project.apply()
    floating = project.attributes("openstack_networking_floatingip_v2.it")["address"]
    gateway = project.attributes("openstack_networking_router_v2.it")["external_fixed_ip"][0]["ip_address"]
    assert [each["detail"] for each in project.plan_json("-destroy", "-preflight=false")["berm"]["losses"]] == [
        "The private key that the cloud generated leaves the state, because the resource is destroyed.",
        f"The address {floating} is released, because the resource is destroyed.",
        f"The gateway's address {gateway} is released, because the resource is destroyed.",
    ]
    replaced = project.run("plan", "-replace=openstack_networking_floatingip_v2.it").text
    assert replaced.count(f"The address {floating} is released, because the resource is replaced (-replace") == 1


def test_a_port_that_a_server_uses_is_a_loss(start, admin):
    text = """
        resource "openstack_networking_network_v2" "it" {}
        resource "openstack_networking_subnet_v2" "it" {
          network_id = openstack_networking_network_v2.it.id
          cidr       = "10.7.0.0/24"
        }
        resource "openstack_networking_port_v2" "it" {
          network_id   = openstack_networking_network_v2.it.id
          device_owner = "compute:nova"
          device_id    = "a-server"
          fixed_ip { ip_address = "10.7.0.9" }
        }
    """
    project = start(text, admin.environment)
    project.apply()
    assert "The server a-server loses its interface with 10.7.0.9" in project.run("plan", "-destroy").text


def test_the_wrong_project_is_one_error(start, users, stranger):
    project = start(
        'resource "openstack_networking_network_v2" "it" { count = 3 }\n'
        'resource "openstack_networking_router_v2" "it" {}',
        users["demo"],
    )
    project.apply()
    text = project.run("plan", code=1, **stranger).text
    assert text.count("Error:") == 1
    assert "The same holds for 3 more objects." in text


@pytest.mark.parametrize("with_catalog", [False, True])
def test_a_region_without_the_service_is_refused_once(start, with_catalog):
    network = 'resource "openstack_networking_network_v2" "%s" { region = "Mars" }\n'
    service = 'resource "openstack_identity_service_v3" "it" {\nname = "a"\ntype = "network"\n}'
    project = start(network % "a" + network % "b" + service * with_catalog)
    if with_catalog:
        assert len(project.actions()) == 3
    else:
        (text,) = (each["detail"] for each in diagnostics(project, "plan") if each["severity"] == "error")
        assert 'no public endpoint for "network" in region "Mars". It has one in "RegionOne"' in text
    project.write("")


@pytest.mark.parametrize("key", ["id", "name"])
def test_a_volume_is_not_made_from_an_image_that_only_points_to_a_snapshot(start, member, prefix, key):
    disks = json.dumps([{"boot_index": None, "snapshot_id": "data"}, {"boot_index": 0, "snapshot_id": "root"}])
    formats = {"disk_format": "raw", "container_format": "bare"}
    image = member.make("image/images", {"name": prefix, "block_device_mapping": disks, **formats})
    member.call(
        "PUT", f"image/images/{image['id']}/file", data=b"", headers={"Content-Type": "application/octet-stream"}
    )
    project = start(f'resource "openstack_blockstorage_volume_v3" "it" {{\nsize = 1\nimage_id = "{image[key]}"\n}}')
    assert 'would be empty. Use snapshot_id = "root"' in errors(project)["main.tf", 3]
    project.write(f"""
        resource "openstack_compute_instance_v2" "it" {{
          name        = var.prefix
          flavor_name = var.flavor
          block_device {{
            uuid             = "{image["id"]}"
            source_type      = "image"
            destination_type = "volume"
            volume_size      = 1
          }}
          network_mode = "none"
        }}
    """)
    assert 'Use source_type = "snapshot" and uuid = "root"' in errors(project)["main.tf", 6]
