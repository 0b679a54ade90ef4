"""Where credentials come from, and what becomes of them."""

import json
import logging

import pytest
import yaml

from berm.provider.http import Response
from berm.sandbox import Sandbox
from berm.version import __version__
from tests.support.certificates import Authority
from tests.support.clouds import PROVIDER, Client
from tests.support.project import Project
from tests.support.proxy import Proxy, Reply

# Each project has a default group, so this tells whose login was used.
WHO = 'data "openstack_networking_secgroup_v2" "it" { name = "default" }\n'
NETWORK = 'resource "openstack_networking_network_v2" "it" {}\n'
SECRET = "hunter2-canary"


@pytest.fixture
def setup(tmp_path):
    def setup(environment, block="", text=WHO):
        return Project(tmp_path, environment).write(f'{PROVIDER}provider "openstack" {{\n{block}\n}}\n{text}')

    return setup


def logged_in_to(project):
    project.apply()
    return project.attributes("data.openstack_networking_secgroup_v2.it")["tenant_id"]


def clouds_yaml(environment, **entry):
    auth = {name[3:].lower(): value for name, value in environment.items()}
    del auth["identity_api_version"]
    return yaml.safe_dump({"clouds": {"mine": {"region_name": auth.pop("region_name"), "auth": auth, **entry}}})


@pytest.fixture
def ids(sandbox):
    return {user: Client(sandbox.environment(user)).project_id for user in ("demo", "other", "admin")}


def test_block_over_clouds_yaml_over_variables(setup, sandbox, ids):
    # The variables name their project by ID, which must not beat a name from a stronger source.
    variables = sandbox.environment("admin") | {"OS_PROJECT_ID": ids["admin"]}
    project = setup(variables, text=WHO.replace("}", f'\ntenant_id = "{ids["admin"]}"\n}}').replace("{ n", "{\nn"))
    project.write(clouds_yaml(sandbox.environment("other")), ".config/openstack/clouds.yaml")
    assert logged_in_to(project) == ids["admin"]
    assert logged_in_to(setup(variables | {"OS_CLOUD": "mine"})) == ids["other"]
    assert logged_in_to(setup(variables, 'cloud = "mine"\nuser_name = "demo"\ntenant_name = "demo"')) == ids["demo"]


@pytest.mark.parametrize(
    "saved",
    [lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip, lambda text: json.dumps(yaml.safe_load(text))],
    ids=["from Windows", "no final newline", "as JSON"],
)
def test_clouds_yaml_with_secure_yaml(setup, sandbox, ids, saved):
    variables = sandbox.environment()
    project = setup({"OS_CLOUD": "mine"})
    project.write(
        saved(f"clouds:\n  mine:\n    auth:\n      password: '{variables.pop('OS_PASSWORD')}'\n"), "secure.yaml"
    )
    project.write(saved(clouds_yaml(variables, region_name=None, cacert=None)), "clouds.yaml")
    assert logged_in_to(project) == ids["demo"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"clouds:\n  mine:\n    auth:\n      password: {SECRET}: x\n", "syntax error at line 4"),
        ("clouds:\n  mien:\n    auth: {}\n", 'has no cloud "mine". It has: mien.'),
        ("clouds: []\n", "clouds.yaml"),
        ("", "It has: none."),
        ("- 1\n", "Invalid clouds.yaml"),
        (f"clouds:\n  mine: {SECRET}\n", "Invalid clouds.yaml"),
        (f"clouds:\n  mine:\n    auth: {SECRET}\n", "Invalid clouds.yaml"),
    ],
)
def test_a_broken_clouds_yaml_is_never_passed_over(setup, sandbox, text, message):
    project = setup(sandbox.environment(), 'cloud = "mine"').write(text, "clouds.yaml")
    shown = project.run("plan", code=1).text
    assert message in shown
    assert SECRET not in shown


@pytest.mark.parametrize(
    "block",
    [
        'user_id = "{user}"\ntenant_id = "{project}"',
        'user_name = "demo"\ntenant_name = "demo"',
        'user_name = "demo"\ntenant_name = "demo"\ndomain_name = "Default"\ndefault_domain = "unused"',
        'user_name = "demo"\ntenant_name = "demo"\ndomain_id = "default"\ndefault_domain = "unused"',
        'user_name = "demo"\ntenant_name = "demo"\nuser_domain_id = "default"\nproject_domain_id = "default"',
        'token = "{token}"',
        'token = "{token}"\ntenant_name = "demo"\nproject_domain_name = "Default"',
    ],
)
@pytest.mark.parametrize("ending", ["/v3/", ""])
def test_ways_to_log_in(setup, sandbox, block, ending):
    variables = sandbox.environment()
    session = Client(variables).session
    block = block.format(user=session.get_user_id(), project=session.get_project_id(), token=session.get_token())
    url = variables["OS_AUTH_URL"].removesuffix("/v3") + ending
    project = setup({"OS_PASSWORD": variables["OS_PASSWORD"]}, f'auth_url = "{url}"\n{block}')
    assert logged_in_to(project) == session.get_project_id()


def test_application_credentials(setup, users, prefix):
    demo = Client(users["demo"])
    path = f"identity/users/{demo.session.get_user_id()}/application_credentials"
    with demo.cleanup:
        made = demo.make(path, {"application_credential": {"name": prefix, "secret": SECRET}})
        secret = f'application_credential_secret = "{SECRET}"\n'
        # The variables' project and password must be left out of the login, or Keystone refuses it.
        for block in (f'application_credential_id = "{made["id"]}"', f'application_credential_name = "{prefix}"'):
            assert logged_in_to(setup(users["demo"] | {"OS_PASSWORD": "wrong"}, secret + block)) == demo.project_id

        auth = {"application_credential_id": made["id"], "application_credential_secret": SECRET}
        entry = {"auth_type": "v3applicationcredential", "auth": auth | {"auth_url": users["demo"]["OS_AUTH_URL"]}}
        project = setup(users["admin"], 'cloud = "mine"').write(json.dumps({"clouds": {"mine": entry}}), "clouds.yaml")
        assert logged_in_to(project) == demo.project_id


def test_system_scope_is_asked_for(setup, sandbox, proxy):
    setup(sandbox.environment("admin") | {"HTTP_PROXY": proxy.url}, "system_scope = true").run("plan", code=None)
    assert proxy.seen("POST", "/auth/tokens")[0].json()["auth"]["scope"] == {"system": {"all": True}}


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ('user_name = "nobody"', 'berm tried the method "password" with username "nobody"'),
        ('default_domain = "elsewhere"', 'user_domain_id "elsewhere"'),
        ('region = "Mars"', 'no public endpoint for "network" in region "Mars". It has one in "RegionOne"'),
        ('endpoint_type = "secret"', '"endpoint_type" must be one of'),
        ('auth_url = "keystone"', '"auth_url" must be a URL'),
        ('cacert_file = "absent.pem"', "Cannot read a certificate file"),
        ("swauth = true", "is not supported"),
    ],
)
def test_mistakes_are_named(setup, sandbox, block, message):
    variables = {name: value for name, value in sandbox.environment().items() if "DOMAIN" not in name}
    assert message in setup(variables, block).run("plan", code=1).text


def test_one_login_and_berms_name_on_every_request(watched, proxy):
    project = watched("every_type.tf")
    project.write(
        'provider "openstack" { alias = "b" }\n' + NETWORK.replace('"it" {', '"b" { provider = openstack.b '), "b.tf"
    )
    project.apply()
    assert len(proxy.seen("POST", "/auth/tokens")) == 1
    assert all(f"berm/{__version__}" in request.headers["User-Agent"].split() for request in proxy.requests)


def test_a_wrong_password_is_tried_once(setup, sandbox, proxy):
    variables = sandbox.environment() | {"HTTP_PROXY": proxy.url, "OS_PASSWORD": SECRET}
    project = setup(variables, text=NETWORK.replace("{}", "{ count = 5 }"))
    assert "401" in project.apply(code=1).text
    assert len(proxy.requests) == 1


def test_login_waits_until_it_is_needed(setup, sandbox):
    variables = sandbox.environment() | {"OS_PASSWORD": SECRET}
    setup(variables, text=NETWORK).run("validate")
    assert "Cannot log in" in setup(variables, "delayed_auth = false", NETWORK).run("plan", code=1).text


@pytest.mark.parametrize(("block", "logins", "code"), [("", 2, 0), ("allow_reauth = false", 1, 1)])
def test_a_refused_token_is_renewed(setup, sandbox, proxy, block, logins, code):
    proxy.intercept("GET", "/security-groups", Reply.of(401, {"error": {"message": "Expired."}}))
    setup(sandbox.environment() | {"HTTP_PROXY": proxy.url}, block).run("plan", code=code)
    assert len(proxy.seen("POST", "/auth/tokens")) == logins


def test_a_token_is_renewed_before_it_expires(setup, tmp_path):
    volume = 'resource "openstack_blockstorage_volume_v3" "it" { size = 1 }'
    with Sandbox(tmp_path / "cloud", token_lifetime=1, build_time=1.2) as cloud:
        setup(cloud.environment(), text=volume).apply()
        assert sum(request.path.endswith("/auth/tokens") for request in cloud.requests) > 1


@pytest.mark.parametrize(
    "argument", ["password", "token", 'application_credential_id = "x"\napplication_credential_secret']
)
def test_a_login_secret_is_in_no_error_or_log(setup, sandbox, proxy, caplog, capsys, argument):
    """Not even if the server repeats it."""
    caplog.set_level(logging.DEBUG)
    proxy.tamper = lambda request, _: Reply.of(400, {"error": {"message": f"Bad: {request.body} {request.headers}"}})
    project = setup(
        sandbox.environment() | {"HTTP_PROXY": proxy.url}, f'enable_logging = true\n{argument} = "{SECRET}"'
    )
    shown = project.run("plan", code=1, TF_LOG="debug").text + caplog.text + capsys.readouterr().err
    assert "Bad:" in shown
    assert SECRET not in shown


def test_no_secret_of_a_request_is_in_its_error_or_log(watched, proxy, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    project = watched(
        """
        provider "openstack" { enable_logging = true }
        resource "openstack_compute_instance_v2" "it" {
          name        = var.prefix
          image_name  = var.image
          flavor_name = var.flavor
          admin_pass  = var.secret
          user_data   = "#!${var.secret}"
        }
    """.replace("var.secret", "sensitive(var.secret)"),
        secret=SECRET,
    )

    def echo(request, forward):
        message = f"Bad: {request.body} {request.headers}"
        return Reply.of(400, {"badRequest": {"message": message}}) if request.matches("POST", "/servers") else forward()

    proxy.tamper = echo
    shown = project.apply(code=1).text + caplog.text + capsys.readouterr().err
    (request,) = proxy.seen("POST", "/servers")
    assert "Bad:" in shown
    assert "/servers: 400 Bad Request" in shown
    secrets = (SECRET, request.json()["server"]["user_data"], request.headers["X-Auth-Token"])
    assert [secret for secret in secrets if secret in shown] == []


@pytest.fixture
def front(sandbox, tmp_path):
    """Keystone behind HTTPS, and the variables that lead there."""
    variables, authority = sandbox.environment(), Authority(tmp_path)
    with Proxy(variables["OS_AUTH_URL"].removesuffix("/identity/v3"), authority.server_context()) as server:
        yield server, variables | {"OS_AUTH_URL": f"{server.url}/identity/v3", "OS_CACERT": "ca.pem"}


@pytest.mark.parametrize("status", [301, 302, 303, 305, 307, 308])
@pytest.mark.parametrize("argument", ["password", "token"])
def test_a_login_follows_no_redirect_to_another_origin(setup, front, proxy, status, argument):
    keystone, variables = front
    keystone.tamper = lambda *_: Reply(status, headers=(("Location", f"{proxy.url}/v3/auth/tokens"),))
    proxy.tamper = lambda *_: Reply(404)
    text = setup(variables, f'{argument} = "{SECRET}"').run("plan", code=1).text
    assert not proxy.requests
    assert f"It points to {proxy.url}/v3/auth/tokens" in " ".join(text.split())


def test_a_login_does_not_leave_https_on_its_own_host_and_port(setup, front):
    keystone, variables = front
    plain = f"{keystone.url.replace('https', 'http')}/identity/v3/auth/tokens"
    keystone.intercept("POST", "/auth/tokens", Reply(307, headers=(("Location", plain),)))
    assert f"It points to {plain}" in " ".join(setup(variables).run("plan", code=1).text.split())


@pytest.mark.parametrize("absolute", [True, False])
def test_a_login_follows_a_redirect_within_its_origin(setup, front, ids, absolute):
    keystone, variables = front
    location = f"{keystone.url * absolute}/identity/v3/auth/tokens"
    keystone.intercept("POST", "/old/v3/auth/tokens", Reply(308, headers=(("Location", location),)))
    assert logged_in_to(setup(variables | {"OS_AUTH_URL": f"{keystone.url}/old/v3"})) == ids["demo"]


def test_keystones_link_to_its_version_takes_the_password_nowhere_else(setup, front, proxy):
    keystone, variables = front
    version = {"id": "v3.14", "status": "stable", "links": [{"rel": "self", "href": f"{proxy.url}/identity/v3/"}]}
    keystone.intercept("GET", "/identity", Reply.of(300, {"versions": {"values": [version]}}))
    proxy.tamper = lambda *_: Reply(404)
    project = setup(variables | {"OS_AUTH_URL": f"{keystone.url}/identity"})
    project.run("plan", code=None)
    assert not proxy.requests
    assert len(keystone.seen("POST", "/identity/v3/auth/tokens")) == 1


@pytest.mark.parametrize(
    ("location", "followed"),
    [
        ("https://cloud.example/v3", True),
        ("https://Cloud.example:443/v3", True),
        ("http://cloud.example:80/", True),
        ("mailto:a", False),
        ("http://cloud.example@other.example/", False),
        ("https://cloud.example:8443/v3", False),
        ("https://other.example/v3", False),
    ],
)
def test_a_redirect_from_http_may_lead_to_the_same_hosts_https(location, followed):
    reply = Response("GET", 301, "", {"Location": location}, b"", uncertain=False)
    assert reply.redirection("http://cloud.example/v3") == (location if followed else None)
