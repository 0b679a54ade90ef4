"""A client that repairs and retries nothing, so that tests see what the sandbox sends."""

import requests


class Raw:
    def __init__(self, environment):
        self.origin = environment["OS_AUTH_URL"].removesuffix("/identity/v3")
        self.version = "2.93"
        self.session = requests.Session()
        self.session.trust_env = False
        named = {"name": environment["OS_USERNAME"], "domain": {"id": "default"}}
        identity = {"methods": ["password"], "password": {"user": named | {"password": environment["OS_PASSWORD"]}}}
        reply = self.send("POST", "identity/v3/auth/tokens", {"auth": {"identity": identity}})
        self.session.headers["X-Auth-Token"] = reply.headers["X-Subject-Token"]
        self.token = reply.json()["token"]

    def send(self, method, path, body=None, **options):
        headers = {"OpenStack-API-Version": f"compute {self.version}, volume 3.59", **options.pop("headers", {})}
        return self.session.request(method, f"{self.origin}/{path}", json=body, headers=headers, **options)

    def call(self, method, path, body=None):
        """The first value in the reply, which is mostly its only one."""
        reply = self.send(method, path, body)
        assert reply.ok, f"{method} {path}: {reply.text}"
        return next(iter(reply.json().values())) if reply.content else None

    def get(self, path):
        return self.call("GET", path)

    def make(self, kind, **fields):
        return self.call("POST", f"network/v2.0/{kind}s", {kind: fields})

    def network(self, name):
        id = self.make("network", name=name)["id"]
        self.make("subnet", network_id=id, ip_version=4, cidr="10.0.0.0/24")
        return id

    @property
    def image(self):
        return self.get("image/v2/images?name=cirros")[0]["id"]

    def boot(self, **fields):
        server = {"name": "server", "flavorRef": "1", "imageRef": self.image, "networks": "none", **fields}
        return self.call("POST", "compute/v2.1/servers", {"server": server})["id"]
