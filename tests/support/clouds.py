"""The cloud under test, as a client other than berm sees it."""

import os
import time
import uuid
from contextlib import ExitStack
from functools import cached_property

import requests

ROOTS = {"network": "/v2.0", "image": "/v2", "key-manager": "/v1", "load-balancer": "/v2", "dns": "/v2"}
VERSIONS = {"compute": "compute 2.79", "block-storage": "volume 3.59"}
PROVIDER = """
terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}
"""


def unique_name():
    return f"berm-test-{uuid.uuid4().hex[:8]}"


def eventually(condition):
    for _ in range(600):
        if result := condition():
            return result
        time.sleep(0.1)
    raise AssertionError("the cloud never got there")


class Client:
    """One user's access. A path starts with the service's type, as in "network/ports/ID"."""

    def __init__(self, environment):
        self.environment = environment
        self.cleanup = ExitStack()

    @cached_property
    def session(self):
        from openstack.config import OpenStackConfig

        options = {name[3:].lower(): value for name, value in self.environment.items() if name.startswith("OS_")}
        loader = OpenStackConfig(load_yaml_config="cloud" in options, load_envvars=False)
        return loader.get_one(**options).get_session()

    @property
    def project_id(self):
        return self.session.get_project_id()

    def request(self, method, path, body=None, **options) -> requests.Response:
        service, _, rest = path.partition("/")
        region = self.environment.get("OS_REGION_NAME")
        endpoint = self.session.auth.get_access(self.session).service_catalog.url_for(service, region_name=region)
        root = ROOTS.get(service, "/v3" if service == "identity" else "")
        url = f"{endpoint.rstrip('/').removesuffix(root)}{root}/{rest}"
        headers = {"OpenStack-API-Version": VERSIONS[service]} if service in VERSIONS else {}
        headers |= options.pop("headers", {})
        return self.session.request(url, method, json=body, headers=headers, raise_exc=False, **options)

    def call(self, method, path, body=None, **options):
        """The reply without its wrapper."""
        reply = self.request(method, path, body, **options)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        document = reply.json() if reply.content else None
        wrapped = document and [key for key in document if not key.endswith("_links")]
        return document[wrapped[0]] if wrapped and len(wrapped) == 1 else document

    def get(self, path):
        return self.call("GET", path)

    def exists(self, path):
        status = self.request("GET", path).status_code
        assert status in (200, 404), f"{path}: {status}"
        return status == 200

    def remove(self, path):
        """A delete is refused for as long as the cloud is busy with the object, or with one that uses it."""
        eventually(lambda: self.request("DELETE", path).ok or not self.exists(path))
        eventually(lambda: not self.exists(path))

    def make(self, path, body):
        """Creates an object that lasts until the test ends."""
        made = self.call("POST", path, body)
        self.cleanup.callback(self.remove, f"{path}/{made['id']}")
        return made

    def new_member(self, role_name="member"):
        """For an administrator: the variables of a new user in a new project."""
        name = unique_name()
        project = self.make("identity/projects", {"project": {"name": name}})
        user = self.make("identity/users", {"user": {"name": name, "password": name}})
        (role,) = self.get(f"identity/roles?name={role_name}")["roles"]
        self.call("PUT", f"identity/projects/{project['id']}/users/{user['id']}/roles/{role['id']}")
        return self.environment | {"OS_USERNAME": name, "OS_PASSWORD": name, "OS_PROJECT_NAME": name}

    def make_image(self, name, **attributes):
        image = self.make(
            "image/images", {"name": name, "disk_format": "raw", "container_format": "bare", **attributes}
        )
        path = f"image/images/{image['id']}"
        self.call("PUT", f"{path}/file", data=bytes(1024), headers={"Content-Type": "application/octet-stream"})
        eventually(lambda: self.get(path)["status"] == "active")
        return image


def stack_variables(prefix):
    """What the test configurations need to know of a cloud."""
    defaults = {"image": "cirros", "flavor": "m1.tiny", "bigger_flavor": "m1.small", "external_network": "ext-net"}
    names = {name: os.environ.get(f"BERM_TEST_{name.upper()}", value) for name, value in defaults.items()}
    return names | {"prefix": prefix}


def differences(expected, actual, place=""):
    """Where `actual` lacks something of `expected`. Lists must be as long, and may be in any order."""
    if isinstance(expected, dict) and isinstance(actual, dict) and expected:
        return [each for key in expected for each in differences(expected[key], actual.get(key), f"{place}.{key}")]
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        lacking = [item for item in expected if all(differences(item, other) for other in actual)]
        return [f"{place}: {item!r} is not in {actual!r}" for item in lacking]
    return [] if expected == actual else [f"{place}: {actual!r}, not {expected!r}"]
