"""Real plugins, and the toy, give the same plans under berm and OpenTofu, and state passes both ways."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from berm.sandbox import Sandbox
from tests.plugins.relay import relay

both_ways = pytest.mark.parametrize("applier", ["berm", "tofu"])


@both_ways
@pytest.mark.parametrize("story", ["utilities", "adoption"])
def test_common_providers(project, tofu, story, applier):
    relay(story, project, tofu, applier)


@both_ways
def test_the_toy(toy, tofu, applier):
    relay("toy", toy, tofu, applier, init=False)


@both_ways
def test_the_go_openstack_provider(project, tofu, tmp_path, applier):
    with Sandbox(tmp_path / "cloud") as cloud:
        project.environment |= {**cloud.environment(), "BERM_USE_PLUGINS": "openstack"}
        relay("openstack", project, tofu, applier)


class Things(BaseHTTPRequestHandler):
    def answer(self):
        things, id = self.server.things, self.path.rpartition("/")[2]
        if self.command in ("POST", "PUT"):
            thing = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            things[id := thing["id"]] = thing
        found = things.pop(id, None) if self.command == "DELETE" else things.get(id)
        self.send_response(200 if found else 404)
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


@both_ways
def test_a_real_protocol_6_plugin(project, tofu, mirrored, applier):
    mirrored("restapi")
    with ThreadingHTTPServer(("127.0.0.1", 0), Things) as server:
        server.things = {"c": {"id": "c"}}
        Thread(target=server.serve_forever, daemon=True).start()
        project.environment["TF_VAR_url"] = f"http://127.0.0.1:{server.server_port}"
        try:
            relay("restapi", project, tofu, applier)
        finally:
            server.shutdown()
    assert server.things == {}


def test_aws_on_moto(project, tofu, mirrored, moto):
    mirrored("aws")
    # The variable overrides the endpoint of every service.
    project.environment |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{moto}", "AWS_EC2_METADATA_DISABLED": "true"}
    relay("aws", project, tofu, "berm")
