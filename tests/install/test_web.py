"""Tokens, redirects, retries, proxies and limits."""

import json
from pathlib import Path

import pytest

from berm.diagnostics import BermError
from berm.install.signatures import find_signer
from tests.install.folder import named
from tests.install.server import Server, make_certificate, zipped

KEYS = Path(__file__).parent / "keys"
VERSIONS = "/providers/acme/thing/versions"


@pytest.fixture
def release(folder, server):
    folder.require("acme/thing")
    return server.add_provider("acme/thing", "1.0.0")


def tokens(server):
    return {(request.path.split("/")[1], request.authorization) for request in server.requests}


def test_a_token_goes_to_the_registry_and_not_to_its_files(folder, server, release):
    folder.configure('credentials "registry.opentofu.org" { token = "from-file" }')
    folder.run("init", TF_TOKEN_registry_opentofu_org="secret", TF_TOKEN_other_example="other")
    assert tokens(server) == {("providers", "Bearer secret"), ("files", None)}


def test_a_token_does_not_follow_a_redirect_to_another_host(folder, server, other_server, release):
    other_server.pages["/there"] = (302, {"Location": f"{server.url}/back"}, b"")
    server.pages["/back"] = server.pages[VERSIONS]
    server.pages["/here"] = (307, {"Location": f"{other_server.url}/there"}, b"")
    server.pages[VERSIONS] = (301, {"Location": "/here"}, b"")
    folder.run("init", TF_TOKEN_registry_opentofu_org="secret")
    assert other_server.requests == [("/there", None)]
    assert {("here", "Bearer secret"), ("back", None)} <= tokens(server)


def test_the_default_files_and_a_helper_give_tokens(folder, server, release):
    (folder.home / "cli.tfrc").rename(folder.home / ".terraformrc")
    settings = folder.home / ".terraform.d"
    (settings / "plugins").mkdir(parents=True)
    (settings / "helper.tfrc").write_text('credentials_helper "test" { args = ["one"] }')
    (settings / "plugins/terraform-credentials-test").write_text('#!/bin/sh\necho "{\\"token\\": \\"$*\\"}"')
    (settings / "plugins/terraform-credentials-test").chmod(0o755)
    folder.run("init", TF_CLI_CONFIG_FILE="")
    assert ("providers", "Bearer one get registry.opentofu.org") in tokens(server)
    stored = {"credentials": {"registry.opentofu.org": {"token": "stored"}}}
    (settings / "credentials.tfrc.json").write_text(json.dumps(stored))
    folder.run("init", "-upgrade", TF_CLI_CONFIG_FILE="")
    assert server.requests[-1] == (VERSIONS, "Bearer stored")


def test_an_archive_gets_its_login_from_netrc_or_its_url(folder, server):
    server.pages["/a.zip"] = zipped({"main.tf": named("a")})
    (folder.home / ".netrc").write_text("machine 127.0.0.1 login a password b")
    folder.call(f"{server.url}/a.zip").run("init")
    folder.call(f"https://c:d@{server.host}/a.zip").run("init")
    assert server.requests == [("/a.zip", "Basic YTpi"), ("/a.zip", "Basic Yzpk")]


def test_a_signed_address_arrives_unchanged_and_is_never_shown(folder, server, release, caplog):
    release["download_url"] = "/gone%2Fa.zip?signature=hidden%2F%3d"
    assert "hidden" not in folder.refuses("answered 404").text + caplog.text
    assert server.paths()[-1] == release["download_url"]


def test_passing_trouble_is_retried(folder, server, release):
    archive = server.pages[release["download_url"]]
    cut_short = (200, {"Content-Length": 10 * len(archive), "Connection": "close"}, archive * 2)
    replies = [(503, {}, b""), (429, {"Retry-After": "0"}, b""), cut_short, archive]
    server.pages[release["download_url"]] = lambda handler: replies.pop(0)
    folder.run("init")
    assert (replies, folder.find("acme/thing").version) == ([], "1.0.0")


@pytest.mark.parametrize(
    ("reply", "message", "asked"),
    [
        ((401, {}, b""), "TF_TOKEN_", 1),
        ((500, {}, b""), "answered 500", 4),
        ((302, {"Location": VERSIONS}, b""), "Too many redirects", 10),
        ((200, {"Content-Length": 1 << 40}, b"{"), "Download too large", 1),
        ({"versions": [{"version": "1.0.0-rc1"}]}, "is a final release", 1),
    ],
)
def test_lasting_trouble_is_explained(folder, server, release, reply, message, asked):
    server.pages[VERSIONS] = reply
    folder.refuses(message)
    assert server.paths() == [VERSIONS] * asked


def test_a_redirect_cannot_leave_tls(folder, server, release):
    server.pages[VERSIONS] = (302, {"Location": f"http://{server.host}/a"}, b"")
    folder.refuses("Insecure redirect")


def test_an_unknown_certificate(folder, server, release, tmp_path):
    folder.refuses("SSL_CERT_FILE", SSL_CERT_FILE=str(make_certificate(tmp_path)))
    assert server.paths() == []


def test_proxy_variables(folder, server, other_server, release, monkeypatch):
    monkeypatch.setattr(other_server, "finish_request", super(Server, other_server).finish_request)  # without TLS
    proxy = f"http://{other_server.host}"  # it knows no CONNECT, and says so
    folder.refuses("the proxy answered 501", HTTPS_PROXY=proxy)
    folder.run("init", HTTPS_PROXY=proxy, NO_PROXY="127.0.0.0/8")


@pytest.mark.parametrize("name", ["expired", "renewed", "sha1", "sub"])
def test_keys_as_gnupg_makes_them(name):
    """Expired since it signed; renewed since it signed; certified with SHA-1; signing with a subkey."""
    key, signature = KEYS / f"{name}.asc", KEYS / f"{name}.sig"
    signer = find_signer(b"doc\n", signature.read_bytes(), ["unreadable", key.read_text()])
    assert signer.expired == (name == "expired")
    with pytest.raises(BermError, match="not signed"):
        find_signer(b"other\n", signature.read_bytes(), [key.read_text()])


@pytest.mark.parametrize(("name", "message"), [("revoked", "has been revoked"), ("expired", "has expired")])
def test_a_key_that_is_no_longer_good(folder, server, release, name, message):
    release["signing_keys"] = {"gpg_public_keys": [{"ascii_armor": (KEYS / f"{name}.asc").read_text()}]}
    server.pages |= {"/doc": b"doc\n", release["shasums_signature_url"]: (KEYS / f"{name}.sig").read_bytes()}
    release["shasums_url"] = "/doc"
    folder.refuses(message, OPENTOFU_ENFORCE_GPG_EXPIRATION="true")
