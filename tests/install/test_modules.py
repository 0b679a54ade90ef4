"""Modules from registries, git, archives and folders."""

import hashlib
import json

import pytest

from berm.install import archives
from tests.install.folder import named
from tests.install.server import tarred, zipped


def test_a_registry_module(folder, server):
    for version in ("1.0.0", "1.10.0", "1.9.0", "1.11.0-rc1", "2.0.0"):
        server.add_module("acme/net/cloud", version, {"main.tf": named(version), "sub/main.tf": named("sub")})
    source = f"{server.host}/acme/net/cloud"
    assert "berm init" in folder.call(source, "~> 1.0").run("plan", code=1).text
    folder.refuses("Module not installed", "-get=false")
    folder.run("init")
    assert server.paths() == [
        "/.well-known/terraform.json",
        "/modules/acme/net/cloud/versions",
        "/modules/acme/net/cloud/1.10.0/download",
        "/files/acme/net/cloud/1.10.0.tar.gz",
    ]
    folder.call(source).run("init")
    assert (server.paths(), folder.called()) == ([], "1.10.0")
    folder.run("get", "-update")
    assert folder.called() == "2.0.0"
    folder.call(source, "1.11.0-rc1").run("get")
    assert folder.called() == "1.11.0-rc1"
    folder.call(f"{source}//sub").run("init")
    assert folder.called() == "sub"
    folder.call(source, "> 2").refuses("The newest is 2.0.0")
    folder.call("acme/other/cloud").refuses("has no module")


def test_a_location_in_the_body_with_a_pattern(folder, server):
    server.add_module("acme/net/cloud", "v1.0.0", location="unused")
    server.pages["/modules/acme/net/cloud/v1.0.0/download"] = {"location": "../../../tarball//*?archive=tar.gz"}
    server.pages["/modules/acme/tarball"] = tarred({"net-abc/sub/main.tf": named("a")})
    folder.call("acme/net/cloud//sub", "1.0.0").run("init")
    assert folder.manifest()["m"]["Dir"] == ".terraform/modules/m/net-abc/sub"


def test_nested_modules_share_one_download(folder, server):
    server.add_module("acme/leaf/cloud", "1.0.0", {"main.tf": named("leaf")})
    calls = "".join(f'module "{name}" {{ source = "acme/leaf/cloud" }}\n' for name in "ab")
    outer = 'module "inner" { source = "./inner" }\noutput "name" { value = module.inner.name }'
    server.pages["/a.zip"] = zipped(
        {"main.tf": outer, "inner/main.tf": calls + named("${module.a.name} ${module.b.name}")}
    )
    folder.call(f"{server.url}/a.zip").run("init")
    assert (len(server.paths()), folder.called()) == (4, "leaf leaf")
    assert list(folder.manifest()) == ["", "m", "m.inner", "m.inner.a", "m.inner.b"]


def test_a_source_from_a_variable_and_a_damaged_manifest(folder, server):
    server.pages["/a.zip"] = zipped({"main.tf": named("a")})
    folder.call(f"{server.url}/${{var.name}}.zip").write('variable "name" {}', "variables.tf")
    folder.write("{", "data/modules/modules.json").run("init", "-var=name=a", TF_DATA_DIR="data")
    assert 'm = "a"' in folder.run("plan", "-var=name=a", TF_DATA_DIR="data").text


def test_the_module_of_a_test_run(folder, server):
    server.add_module("acme/net/cloud", "1.0.0", {"main.tf": named("a")})
    check = 'assert {\ncondition = output.name == "a"\nerror_message = "no"\n}'
    folder.write("").write(f'run "r" {{\nmodule {{\nsource = "acme/net/cloud"\n}}\n{check}\n}}', "tests/a.tftest.hcl")
    folder.run("init")
    assert "1 passed" in folder.run("test").text


def test_git(folder, server, git):
    first = server.commit("acme/net.git", {"main.tf": named("first"), "sub/main.tf": named("sub")}, tag="v1")
    server.git("acme/net.git", "branch", "feature/a")
    server.commit("acme/net.git", {"main.tf": named("second")})
    url = f"git::{server.url}/git/acme/net.git"
    for source, expected in {
        url: "second",
        f"{url}?ref=v1": "first",
        f"{url}?ref={first[:8]}": "first",
        f"{url}?depth=1": "second",
        f"{url}?depth=1&ref={first}": "first",
        f"{url}?ref=main": "second",
        "github.com/acme/net?ref=feature/a": "first",
        "bitbucket.org/acme/net/sub": "sub",
        "git@code.example:acme/net.git//sub?ref=v1&depth=1": "sub",
    }.items():
        folder.call(source).run("init", GIT_DIR=str(folder.directory / "hook"))
        assert folder.called() == expected, source
    assert (folder.directory / ".terraform/modules/m/.git/shallow").exists()
    assert not (folder.directory / "hook").exists()
    folder.call(f"{url}?ref=main.tf").refuses("git checkout")
    folder.call(f"git::{server.url}/git/absent").refuses("git clone")


def test_git_over_ssh_with_a_key(folder, server, git):
    server.commit("net", {"main.tf": named("a")})
    # Stands in for ssh: keeps the key, and runs git's command here.
    folder.write('cat "$2" > "$HOME/seen"\nfor last; do :; done\neval "git ${last#git-}"', "../ssh")
    variables = {"GIT_SSH_COMMAND": f"sh {folder.directory}/../ssh", "GIT_SSH_VARIANT": "simple"}
    folder.call(f"git::ssh://git@127.0.0.1{server.folder}/git/net?sshkey=aGlkZGVu")
    assert "aGlkZGVu" not in folder.run("init", GIT_ALLOW_PROTOCOL="ssh", **variables).text
    assert ((folder.home / "seen").read_text(), folder.called()) == ("hidden", "a")


def test_git_submodules(folder, server, git):
    commit = server.commit("inner", {"main.tf": named("inner")})
    server.commit("outer", {"README": ""})
    server.git("outer", "update-index", "--add", "--cacheinfo", f"160000,{commit},inner")
    server.commit("outer", {".gitmodules": '[submodule "inner"]\npath = inner\nurl = ../inner\n'})
    folder.call(f"git::{server.url}/git/outer//inner").run("init")
    assert folder.called() == "inner"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("git::--upload-pack=a", "Invalid module source address"),
        ("git::ext::a", "Invalid git address"),
        ("git::ssh://-oA=b/c", "Invalid git address"),
        ("git::ssh://git@%2doA=b/c", "Invalid git address"),
        ("git@-oA=b:c", "Invalid git address"),
        ("git::URL/a?ref=--orphan=a", "Invalid git ref"),
        ("git::URL/a?ref=a:b", "Invalid git ref"),
        ("git::URL/a?depth=--bare", "Invalid git depth"),
        ("URL/a.zip//../b", "leads outside"),
        ("URL/a.zip//b", "subdirectory not found"),
        ("URL/a.zip?checksum=sha256:" + "0" * 64, "Checksum mismatch"),
        ("URL/a.zip?checksum=a", "Invalid checksum"),
        ("URL/a.zip?archive=rar", "Unsupported archive format"),
        ("URL/a.zip?archive=tgz", "Unreadable archive"),
        ("URL/a.zip?archive=false", "names no source"),
        ("URL/loop", "Too many redirects"),
        ("URL/part", "Unsafe archive"),
        ("URL/local", "a file on this machine"),
        ("https://", "Invalid"),
        ("s3::URL/a.zip", "Unsupported module source"),
        ("/no/such/folder", "Module not found"),
    ],
)
def test_a_bad_source_installs_nothing(folder, server, source, message):
    server.pages["/a.zip"] = zipped({"main.tf": ""})
    server.pages["/loop"] = (200, {"X-Terraform-Get": "./loop"}, b"")
    server.pages["/linked.zip"] = zipped({"b": "", "sub/a": ("link", "../b")})
    server.pages["/part"] = (200, {"X-Terraform-Get": "./linked.zip//sub"}, b"")
    server.pages["/local"] = (200, {"X-Terraform-Get": folder.home.as_uri()}, b"")
    folder.call(source.replace("URL", server.url)).refuses(message, PATH="")  # so that no git could run


def test_archives_and_pages(folder, server, tmp_path):
    files = {"real.txt": named("a"), "main.tf": ("link", "real.txt")}
    server.pages = {f"/a.tar.{kind}": tarred(files, kind) for kind in ("gz", "bz2", "xz")}
    server.pages |= {
        "/a.zip": zipped(files),
        "/deep.tgz": tarred({"main.tf": named("a"), "sub/main.tf": ("hard", "main.tf")}),
    }
    server.pages["/header"] = (204, {"X-Terraform-Get": "./deep.tgz//sub"}, b"")
    server.pages["/meta"] = f'<head><meta content="{server.url}/a.zip" name="terraform-get">'.encode()
    (tmp_path / "a b.zip").write_bytes(zipped(files))
    folder.write(named("a"), "../elsewhere/main.tf")
    checked = f"/a.zip?checksum=sha256:{hashlib.sha256(zipped(files)).hexdigest()}&token=t"
    for source in [server.url + path for path in (*server.pages, checked)] + [
        tmp_path / "a b.zip",
        tmp_path / "elsewhere",
    ]:
        folder.call(str(source)).run("init")
        assert folder.called() == "a", source
    assert {"/header?terraform-get=1", "/a.zip?token=t"} <= set(server.paths())
    folder.call(f"{server.url}/a.zip").run("init")
    assert (tmp_path / "elsewhere/main.tf").exists()


UNSAFE = [
    {"../a": ""},
    {"a/../../b": ""},
    {"..\\a": ""},
    {"/HOME/a": ""},
    {"a": ("link", "/HOME")},
    {"a": ("link", "..")},
    {"a": ("link", "../m/main.tf")},
    {"a": ("link", "."), "b": ("link", "a/..")},
    {"a": ("link", "/HOME"), "a/b": ("link", "c")},
    {"a": ("link", "/HOME"), "a/b": "text"},
]


@pytest.mark.parametrize(
    ("pack", "files"),
    [(pack, files) for pack in (zipped, tarred) for files in UNSAFE]
    + [(tarred, {"a": ("hard", "/HOME/cli.tfrc")}), (tarred, {"a": ("pipe", "")})],
)
def test_an_unsafe_archive_leaves_the_old_module(folder, server, pack, files):
    files = json.loads(json.dumps(files).replace("/HOME", str(folder.home)))
    files = {name: content if isinstance(content, str) else tuple(content) for name, content in files.items()}
    path = "/a.zip" if pack is zipped else "/a.tgz"
    server.pages[path] = pack({"main.tf": named("old")})
    folder.call(server.url + path).run("init")
    server.pages[path] = pack({"main.tf": named("new"), **files})
    folder.refuses(" archive ", "-upgrade")
    assert folder.called() == "old"


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ENTRIES"])
@pytest.mark.parametrize(("pack", "path"), [(zipped, "/a.zip"), (tarred, "/a.tgz")])
def test_an_archive_past_the_limits(folder, server, monkeypatch, limit, pack, path):
    monkeypatch.setattr(archives, limit, 5)
    server.pages[path] = pack(dict.fromkeys("abcdef", "."))
    folder.call(server.url + path).refuses("Archive too large")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('module "a" { source = "../../.." }', "escapes module package"),
        ('module "/../../a" { source = "URL" }', "name"),
    ],
)
def test_a_downloaded_module_stays_in_its_package(folder, server, text, message):
    server.pages["/a.zip"] = zipped({"main.tf": text.replace("URL", f"{server.url}/a.zip")})
    assert message in folder.call(f"{server.url}/a.zip").run("init", code=1).text
    assert server.paths() == ["/a.zip"]


def test_from_module(folder, server):
    main = 'module "m" { source = "./inner" }\noutput "m" { value = module.m.name }'
    server.add_module("acme/net/cloud", "1.0.0", {"main.tf": main, "inner/main.tf": named("a"), "README": "theirs"})
    folder.write("mine", "README").refuses("would overwrite README", "-from-module=acme/net/cloud")
    (folder.directory / "README").unlink()
    folder.write('module "a" { source = "../" }', "../package/example/main.tf")
    folder.refuses("the copy would lack", "-from-module=../package/example")
    folder.refuses("into itself", "-from-module=../")
    folder.run("init", "-from-module=acme/net/cloud")
    assert folder.called() == "a"
    folder.refuses("non-empty directory", "-from-module=acme/net/cloud")
