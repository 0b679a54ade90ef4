import re
from pathlib import Path

import pytest

from berm.sandbox import Sandbox
from tests.adopt.checks import assert_only_imports, resources, written
from tests.support.clouds import PROVIDER, Client, eventually
from tests.support.project import Project
from tests.support.proxy import Proxy, Reply

UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
TEXTS = [
    *("${var.x}", "$${x} %{ if y }", 'a "b" \\n', "two\nlines\r\n\tend", "Größe Café", "日本語", "e\u0301", "🙂"),
    *("", "", "same", "same", "Same", "same_2", "1st", "a\u2028b\x7f", "x" * 255, "# /* <<EOF", "$", "²"),
]


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("sandbox")) as running:
        yield running


@pytest.fixture(scope="module")
def maker(cloud, tmp_path_factory):
    """The folder whose state has all that the project `demo` holds."""
    project = Project(tmp_path_factory.mktemp("maker"), cloud.environment())
    project.write(PROVIDER + (Path(__file__).parent / "stack.tf").read_text()).apply()
    return project


@pytest.fixture
def folder(maker, project):
    project.environment |= {name: value for name, value in maker.environment.items() if name.startswith("OS_")}
    return project


@pytest.fixture
def newcomer(cloud, project):
    """A client in an empty project, to which `project` logs in too."""
    client = Client(Client(cloud.environment("admin")).new_member())
    project.environment |= client.environment
    return client


def test_a_whole_project_is_imported_with_no_change(folder):
    with Proxy() as proxy:
        said = folder.run("adopt", HTTP_PROXY=proxy.url)
    assert [each.url for each in proxy.requests if each.method != "GET" and "/auth/tokens" not in each.url] == []
    assert len(proxy.requests) < 40
    files = written(folder)
    assert set(files) == {
        f"{name}.tf" for name in ["compute", "imports", "load_balancing", "network", "storage", "versions"]
    }
    assert_only_imports(folder)

    text = " ".join("".join(text for name, text in files.items() if name != "imports.tf").split())
    assert "hunter2" not in text + said.text and "web keeps admin_pass, url" in said.text
    assert not re.search(f'{UUID}"(?! # cirros)', text)
    for part in (
        "port_id = openstack_lb_loadbalancer_v2.shop.vip_port_id",
        "port_id = data.openstack_networking_port_v2.web.id",
        "device_id = openstack_compute_instance_v2.web.id",
        "group = openstack_compute_servergroup_v2.spread.id",
        "default_pool_id = openstack_lb_pool_v2.shared.id",
        "listener_id = openstack_lb_listener_v2.shop_http_80.id",
        "security_group_id = data.openstack_networking_secgroup_v2.default.id",
        *("delete_default_rules = true", "admin_state_up = false", "port_security_enabled = false", "weight = 0"),
        *("config_drive = true", 'power_state = "shutoff"', 'role = "web"', "no_security_groups = true"),
    ):
        assert part in text
    assert not re.search(r"\b(region|tenant_id|mtu|allocation_pool|mac_address|gateway_ip|timeout_\w+) ", text)
    names = resources(folder)
    by_type = lambda type: sorted(name.partition(".")[2] for name in names if name.startswith(f"{type}."))  # noqa: E731
    assert by_type("networking_port_v2") == ["bare", "db", "edge_port"]
    assert by_type("networking_secgroup_v2") == ["twin", "twin_2", "web"]
    assert by_type("blockstorage_volume_v3") == ["data", "db_root", "worker_volume"]
    assert len(by_type("networking_secgroup_rule_v2")) == 4

    assert "nothing to adopt" in folder.run("adopt").text
    assert "0 added, 0 changed, 0 destroyed" in folder.apply().text
    (folder.directory / "imports.tf").unlink()
    folder.assert_no_changes()
    assert "nothing to adopt" in folder.run("adopt").text


def test_what_the_state_has_under_any_type_is_skipped(maker):
    before = written(maker)
    assert "There is nothing to adopt. Managed already: 4" in maker.run("adopt").text
    assert written(maker) == before


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("-type=openstack_networking_router_v2", {"networking_router_v2.edge"}),
        ("-type=compute_instance_v2 -name=w?b -name=db", {"compute_instance_v2.web", "compute_instance_v2.db"}),
        ("-type=*_v2 -tag=prod -tag=eu -name=six", {"networking_subnet_v2.six"}),
        ("-name=shop -type=lb_mon*", {"lb_monitor_v2.shop_http_80_pool"}),
        (
            "-tag=prod -type=*floating*",
            {"networking_floatingip_v2.web", "networking_floatingip_associate_v2.web"},
        ),
    ],
)
def test_filters(folder, filters, expected):
    folder.run("adopt", *filters.split())
    assert resources(folder) == expected
    assert_only_imports(folder)


def test_later_runs_refer_to_the_blocks_of_earlier_ones(folder):
    folder.run("adopt", "-type=networking_network_v2")
    folder.apply()
    folder.run("adopt", "-type=networking_subnet_v2")
    first = written(folder)
    folder.run("adopt")
    assert first.items() <= written(folder).items()
    assert "= openstack_networking_network_v2.app.id" in first["network_2.tf"]
    assert "= openstack_networking_subnet_v2.app_subnet.id" in written(folder)["network_3.tf"]
    assert_only_imports(folder, len(resources(folder)) - 2)


def test_names_and_descriptions_stay_text(newcomer, project):
    for text in TEXTS:
        newcomer.call("POST", "network/networks", {"network": {"name": text, "description": text}})
    project.run("adopt")
    assert_only_imports(project, len(TEXTS))
    names = {name.partition(".")[2] for name in resources(project)}
    assert {"grosse_cafe", "日本語", "network", "network_1st", "same", "same_2", "var_x"} <= names


def test_a_suspended_server_is_not_woken(newcomer, project):
    image = newcomer.get("image/images?name=cirros")["images"][0]["id"]
    server = {
        "name": "idle",
        "imageRef": image,
        "flavorRef": newcomer.get("compute/flavors")[0]["id"],
        "networks": "none",
    }
    path = f"compute/servers/{newcomer.call('POST', 'compute/servers', {'server': server})['id']}"
    eventually(lambda: newcomer.get(path)["status"] == "ACTIVE")
    newcomer.call("POST", f"{path}/action", {"suspend": None})
    eventually(lambda: newcomer.get(path)["status"] == "SUSPENDED")
    project.run("adopt")
    assert 'network_mode = "none"' in written(project)["compute.tf"]
    assert_only_imports(project, 1)


def test_files_and_names_in_use_are_left_alone(newcomer, project):
    newcomer.call("POST", "network/networks", {"network": {"name": "app"}})
    project.write('resource "openstack_networking_network_v2" "app" {\n  count = 0\n}\n', "network.tofu")
    project.write("removed {\n  from = openstack_networking_network_v2.app_2\n}\n", "imports.tf")
    project.write("terraform {\n  required_providers {}\n}\n", "main.tf")
    before = written(project)
    assert "required_providers block lacks OpenStack" in project.run("adopt").text
    assert written(project).keys() - before.keys() == {"imports_2.tf", "network_2.tf"}
    assert before.items() <= written(project).items()
    assert resources(project) == {"networking_network_v2.app_3"}
    assert_only_imports(project)


def test_another_projects_network_becomes_a_data_source(cloud, newcomer, project):
    admin = Client(cloud.environment("admin"))
    with admin.cleanup:
        shared = [admin.make("network/networks", {"network": {"name": name, "shared": True}}) for name in "abb"]
        ports = [newcomer.call("POST", "network/ports", {"port": {"network_id": each["id"]}}) for each in shared[:2]]
        project.run("adopt")
        text = written(project)["network.tf"]
        assert 'name = "a"' in text and f'network_id = "{shared[1]["id"]}"' in text
        assert_only_imports(project, 2)
        for port in ports:
            newcomer.remove(f"network/ports/{port['id']}")


def test_an_administrator_adopts_only_their_own_project(cloud, folder):
    assert '"app"' not in folder.run("adopt", "-dry-run", **cloud.environment("admin")).text
    assert '"app"' in folder.run("adopt", "-dry-run").text
    assert written(folder) == {}


def test_a_provider_block_can_be_chosen(cloud, folder):
    login = cloud.environment()
    folder.write(
        'variable "who" {}\n\nprovider "openstack" {\n  alias       = "east"\n'
        "  user_name   = var.who\n  tenant_name = var.who\n}\n"
    )
    folder.environment |= cloud.environment("other") | {"TF_VAR_who": login["OS_USERNAME"]}
    folder.run("adopt", "-provider=openstack.east", "-name=edge")
    assert "provider            = openstack.east" in written(folder)["network.tf"]
    assert_only_imports(folder)


def test_under_sandbox(project):
    project.prefix = ("-sandbox",)
    project.write('resource "openstack_networking_network_v2" "a" { name = "kept" }').apply()
    project.run("state", "rm", "openstack_networking_network_v2.a")
    (project.directory / "main.tf").unlink()
    project.run("adopt")
    assert resources(project) == {"networking_network_v2.kept"}
    assert_only_imports(project)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-type=compute_instanse_v2"], 'Did you mean "openstack_compute_instance_v2"?'),
        (["-provider=openstack.west"], "no provider block for openstack.west"),
        (["-provider=aws"], '"aws" is not that one'),
    ],
)
def test_bad_options(folder, words, message):
    assert message in folder.run("adopt", *words, code=1).text
    assert written(folder) == {}


def test_a_list_that_fails_writes_nothing(folder):
    with Proxy() as proxy:
        proxy.tamper = lambda request, forward: Reply(400) if request.matches("GET", "/ports") else forward()
        assert "Cannot list the project's objects" in folder.run("adopt", code=1, HTTP_PROXY=proxy.url).text
    assert written(folder) == {}


def test_a_key_that_is_a_keyword_stays_text(newcomer, project):
    volume = newcomer.call("POST", "volume/volumes", {"volume": {"size": 1, "metadata": {"for": "backups"}}})
    eventually(lambda: newcomer.get(f"volume/volumes/{volume['id']}")["status"] == "available")
    project.run("adopt")
    assert '"for" = "backups"' in written(project)["storage.tf"]
    assert_only_imports(project, 1)
