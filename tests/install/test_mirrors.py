"""Mirrors, overrides, and the commands that fill mirrors and lock files."""

import pytest

from berm.install.installed import PLATFORM
from tests.install.server import OTHER_PLATFORM, zipped

BOTH = (f"-platform={PLATFORM}", f"-platform={OTHER_PLATFORM}")


def unpacked(base, source, version):
    package = base / source / version / PLATFORM
    package.mkdir(parents=True)
    (package / f"terraform-provider-{source.split('/')[-1]}").write_text("mirrored")


@pytest.fixture
def mirror(folder, server, tmp_path):
    """A folder that `providers mirror` filled, which the server also offers."""
    server.add_provider("acme/thing", "1.0.0")
    folder.require("acme/thing").run("providers", "mirror", *BOTH, "../mirror")
    files = [path for path in (tmp_path / "mirror").rglob("*") if path.is_file()]
    server.pages = {f"/{path.relative_to(tmp_path)}": path.read_bytes() for path in files}
    server.paths()
    return tmp_path / "mirror"


def test_a_network_mirror(folder, server, mirror):
    folder.configure(
        f'provider_installation {{ network_mirror {{ url = "{server.url}/mirror/" }} }}\n'
        f'credentials "{server.host}" {{ token = "t" }}'
    )
    archive = f"/mirror/registry.opentofu.org/acme/thing/terraform-provider-thing_1.0.0_{PLATFORM}.zip"
    assert "verified checksum" in folder.run("init").text
    assert server.requests == [
        ("/mirror/registry.opentofu.org/acme/thing/index.json", "Bearer t"),
        ("/mirror/registry.opentofu.org/acme/thing/1.0.0.json", "Bearer t"),
        (archive, None),
    ]
    folder.forget(locks=True)
    server.pages[archive] = zipped({"terraform-provider-thing": "other"})
    folder.refuses("Checksum mismatch")
    folder.configure(f'provider_installation {{ network_mirror {{ url = "http://{server.host}/" }} }}')
    folder.refuses("must start with https://")


def test_plugin_dir(folder, server, mirror):
    folder.refuses("Provider not found", "-plugin-dir=empty")
    assert "Incomplete lock file" in folder.run("init", "-plugin-dir=empty", f"-plugin-dir={mirror}").text
    assert (server.paths(), folder.find("acme/thing").executable.read_text()) == ([], "acme/thing 1.0.0")


@pytest.mark.parametrize("kind", ["fs", "net"])
def test_locking_from_a_mirror(folder, server, mirror, kind):
    folder.run("providers", "lock", *BOTH, f"-{kind}-mirror={mirror if kind == 'fs' else server.url + '/mirror'}")
    assert folder.lock_file.read_text().count('"h1:') == 2
    assert not (folder.directory / ".terraform").exists()


def test_locking_named_providers_adds_to_their_entries(folder, server):
    for name in ("acme/a", "acme/b", "hashicorp/openstack"):
        server.add_provider(name, "1.0.0")
    folder.require("acme/a", "acme/b", "hashicorp/openstack").run("providers", "lock", "acme/a", "hashicorp/openstack")
    server.add_provider("acme/a", "2.0.0")
    folder.run("providers", "lock", f"-platform={OTHER_PLATFORM}", "acme/a")
    assert folder.versions() == {"acme/a": "1.0.0", "hashicorp/openstack": "1.0.0"}
    assert folder.lock_file.read_text().count('"h1:') == 3
    assert "does not use acme/c" in folder.run("providers", "lock", "acme/c", code=1).text
    assert "OS_ARCH" in folder.run("providers", "lock", "-platform=../a_b", code=1).text
    assert "no package of version 1.0.0 for a_b" in folder.run("providers", "lock", "-platform=a_b", code=1).text


def test_patterns_choose_the_method(folder, server, tmp_path):
    for name in ("acme/a", "other/b"):
        server.add_provider(name, "2.0.0")
        unpacked(tmp_path / "mirror", f"registry.opentofu.org/{name}", "1.0.0")
    folder.configure("""provider_installation {
      filesystem_mirror { path = "../mirror" }
      direct { exclude = ["acme/*"] }
    }""")
    folder.require("acme/a", "other/b").run("init")
    assert folder.versions() == {"acme/a": "1.0.0", "other/b": "2.0.0"}
    assert folder.find("acme/a").executable.resolve().is_relative_to(tmp_path.resolve() / "mirror")


@pytest.mark.parametrize("place", ["project/terraform.d", "home/.terraform.d", "home/.local/share/terraform"])
@pytest.mark.parametrize("host", ["registry.opentofu.org", "registry.terraform.io"])
def test_an_implied_mirror_keeps_the_registry_from_being_asked(folder, server, tmp_path, place, host):
    unpacked(tmp_path / place / "plugins", f"{host}/acme/thing", "1.0.0")
    for _ in ("unlocked", "locked"):
        folder.require("acme/thing").run("init")
        assert (server.paths(), folder.find("acme/thing").executable.read_text()) == ([], "mirrored")
        folder.forget()


def test_a_development_override(folder, server):
    folder.configure('provider_installation {\ndev_overrides { "acme/thing" = "build" }\ndirect {}\n}')
    folder.write("first", "build/terraform-provider-thing")
    assert "overrides are in effect" in folder.require("acme/thing").run("init").text
    first = folder.find("acme/thing")
    assert (server.paths(), first.executable.read_text()) == ([], "first")
    assert folder.write("second", "build/terraform-provider-thing").find("acme/thing").checksum != first.checksum
