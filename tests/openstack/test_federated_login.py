"""Login methods that talk to an identity provider, which the tests play on loopback."""

import base64

import pytest

from tests.support.clouds import PROVIDER, Client
from tests.support.project import Project
from tests.support.proxy import Proxy, Reply

ENVELOPE = """<S:Envelope xmlns:S="http://schemas.xmlsoap.org/soap/envelope/" xmlns:paos="urn:liberty:paos:2003-08"
xmlns:ecp="urn:oasis:names:tc:SAML:2.0:profiles:SSO:ecp"><S:Header>{}</S:Header><S:Body/></S:Envelope>"""
FEDERATED = "/OS-FEDERATION/identity_providers/campus/protocols/mapped/auth"


@pytest.fixture
def servers(sandbox):
    """Keystone's front, the identity provider, and the reply that admits the demo user."""
    client = Client(sandbox.environment())
    issued = client.request("GET", "identity/auth/tokens", headers={"X-Subject-Token": client.session.get_token()})
    admitted = Reply(201, issued.content, (("X-Subject-Token", client.session.get_token()),))
    with Proxy(sandbox.environment()["OS_AUTH_URL"].removesuffix("/identity/v3")) as keystone, Proxy() as campus:
        yield keystone, campus, admitted


def assert_logs_in(tmp_path, sandbox, keystone, **variables):
    common = {"OS_AUTH_URL": f"{keystone.url}/identity/v3", "OS_IDENTITY_PROVIDER": "campus", "OS_PROTOCOL": "mapped"}
    project = Project(tmp_path, sandbox.environment() | common | {"OS_PASSWORD": "campus-secret"} | variables)
    project.write(PROVIDER + 'data "openstack_networking_secgroup_v2" "it" { name = "default" }').apply()
    found = project.attributes("data.openstack_networking_secgroup_v2.it")["tenant_id"]
    assert found == Client(sandbox.environment()).project_id
    assert not [request for request in keystone.requests if b"campus-secret" in request.body]


def test_saml(tmp_path, sandbox, servers):
    keystone, campus, admitted = servers
    consumer = f"{keystone.url}/ecp"

    def front(request, forward):
        if request.matches("POST", "/ecp"):
            cookies = ("Set-Cookie", "route=1; Path=/"), ("Set-Cookie", "session=good; Path=/")
            return Reply(302, headers=(("Location", f"/identity/v3{FEDERATED}"), *cookies))
        if not request.url.endswith(FEDERATED):
            return forward()
        if set(request.headers.get("Cookie", "").split("; ")) == {"route=1", "session=good"}:
            return admitted
        challenge = ENVELOPE.format(f'<paos:Request responseConsumerURL="{consumer}"/><ecp:RelayState/>')
        return Reply(200, challenge.encode(), (("Content-Type", "application/vnd.paos+xml"),))

    assertion = ENVELOPE.format(f'<ecp:Response AssertionConsumerServiceURL="{consumer}"/>')
    keystone.tamper, campus.tamper = front, lambda *_: Reply(200, assertion.encode())
    assert_logs_in(tmp_path, sandbox, keystone, OS_AUTH_TYPE="v3samlpassword", OS_IDENTITY_PROVIDER_URL=campus.url)
    (request,) = campus.requests
    assert base64.b64decode(request.headers["Authorization"].removeprefix("Basic ")) == b"demo:campus-secret"


def test_openid_connect(tmp_path, sandbox, servers):
    keystone, campus, admitted = servers
    keystone.intercept("POST", FEDERATED, admitted)
    campus.tamper = lambda *_: Reply.of(200, {"access_token": "granted"})
    variables = {"OS_CLIENT_ID": "berm", "OS_CLIENT_SECRET": "s", "OS_ACCESS_TOKEN_ENDPOINT": f"{campus.url}/token"}
    assert_logs_in(tmp_path, sandbox, keystone, OS_AUTH_TYPE="v3oidcpassword", **variables)
    assert keystone.seen("POST", FEDERATED)[0].headers["Authorization"] == "Bearer granted"
