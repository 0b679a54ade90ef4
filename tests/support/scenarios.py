"""Raw HTTP scenarios, run in a new project of a cloud. A scenario is a text file of steps:

    [NAME =] [as admin|stranger|nobody|forger] METHOD SERVICE/PATH [@MICROVERSION] [BODY]
      -> STATUS [BODY]
    until SERVICE/PATH FIELDS|gone

`$NAME` stands for the ID that a step gave, and `$prefix`, `$project`, `$user`, `$image` and `$outside` are given.
An expected body holds the fields worth checking, as the lab gives them once masked. So does FIELDS.
"""

import json
import re
from contextlib import contextmanager
from string import Template

from tests.support.clouds import Client, differences, eventually, unique_name

STEP = re.compile(r"(?:(\w+) = )?(?:as (\w+) )?([A-Z]+) (\S+)(?: @(\S+))?(?: (.*))?")
VERSIONED = {"compute": "compute", "block-storage": "volume"}
TOKENS = {"nobody": {}, "forger": {"X-Auth-Token": "forged"}}
MASKS = {
    r"http://127\.0\.0\.1:\d+(/(identity|compute|network|volume|image|load-balancer)(?=/))?": "",
    r"//images/": "/images/",
    r"/?\$project/(?=volumes|snapshots)": "/",
    r"(req-)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32,}\b": "ID",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d": "TIME",
    r"(?<=TIME\.)\d{6}": "0",
    r'(?<="adminPass":) ?"[^"]*"': '"SECRET"',
    r'(?<="audit_ids":) ?\[[^]]*]': "[]",
    r"(lab|sandbox)\.test\.": "DOMAIN",
    r"(?<=maximum is 2\.)1\d\d": "NEWEST",
    r"(?<=these ports is: )[^.]*": "PORTS",
    r'(?<="provider":) ?"(lab|amphora)"': '"DEFAULT"',
    r"fa:16:3e(:\w\w){3}": "MAC",
    r"198\.18\.\d+\.\d+": "OUTSIDE",
}
COLLECTIONS = {  # in an order in which they can be deleted
    "compute/servers": "",
    "compute/os-server-groups": "",
    "block-storage/snapshots": "",
    "block-storage/volumes": "",
    **{f"network/{kind}": "?project_id={}" for kind in ("floatingips", "routers", "ports", "networks")},
}


def _purge(member, admin):
    for each in member.get("load-balancer/lbaas/loadbalancers"):
        path = f"load-balancer/lbaas/loadbalancers/{each['id']}"
        eventually(lambda path=path: member.request("DELETE", f"{path}?cascade=true").status_code == 404)
    for path, query in COLLECTIONS.items():
        for each in member.get(path + query.format(member.project_id)):
            if path == "network/routers":
                member.call("PUT", f"{path}/{each['id']}", {"router": {"routes": []}})
                for port in member.get(f"network/ports?device_id={each['id']}&device_owner=network:router_interface"):
                    member.call("PUT", f"{path}/{each['id']}/remove_router_interface", {"port_id": port["id"]})
            if path == "compute/servers":
                member.request("POST", f"{path}/{each['id']}/action", {"unlock": None})
            member.remove(f"{path}/{each['id']}")
    for each in member.get("compute/os-keypairs"):
        member.remove(f"compute/os-keypairs/{each['keypair']['name']}")
    for each in member.get(f"image/images?owner={member.project_id}")["images"]:
        member.remove(f"image/images/{each['id']}")
    for each in admin.get(f"network/security-groups?project_id={member.project_id}"):
        admin.remove(f"network/security-groups/{each['id']}")
    for path in ("compute/os-quota-sets", "block-storage/os-quota-sets", "network/quotas"):
        admin.request("DELETE", f"{path}/{member.project_id}")


class Run:
    def __init__(self, clients, names):
        self.clients, self.names = clients, names

    def masked(self, text):
        for name, value in self.names.items():
            text = text.replace(value, f"${name}")
        for pattern, mask in MASKS.items():
            text = re.sub(pattern, mask, text)
        return text

    def step(self, line):
        """Gives the status and the masked body."""
        name, user, method, path, version, body = STEP.fullmatch(Template(line).substitute(self.names)).groups()
        headers = {"Accept": "application/json", **TOKENS.get(user, {})}
        if version:
            headers["OpenStack-API-Version"] = f"{VERSIONED[path.partition('/')[0]]} {version}"
        if body:
            headers["Content-Type"] = "application/octet-stream" if path.endswith("/file") else "application/json"
        if method == "PATCH":
            headers["Content-Type"] = "application/openstack-images-v2.1-json-patch"
        client = self.clients[user if user in self.clients else "member"]
        reply = client.request(method, path, data=body, headers=headers, authenticated=user not in TOKENS)
        if name:
            assert reply.ok, f"{line}: {reply.text}"
            made = reply.json()
            self.names[name] = (made if "id" in made else next(iter(made.values())))["id"]
            if user == "admin":
                client.cleanup.callback(client.remove, f"{path}/{self.names[name]}")
        is_json = "json" in reply.headers.get("Content-Type", "") and reply.content
        return reply.status_code, json.loads(self.masked(reply.text)) if is_json else None

    def wait(self, line):
        _, path, wanted = line.split(" ", 2)
        client, path = self.clients["member"], Template(path).substitute(self.names)
        if wanted == "gone":
            eventually(lambda: not client.exists(path))
        else:
            fields = json.loads(wanted)
            eventually(lambda: not differences(fields, json.loads(self.masked(json.dumps(client.get(path))))))


@contextmanager
def new_project(users):
    """`users` holds the variables of "admin", and of "demo", who plays the stranger."""
    admin, prefix = Client(users["admin"]), unique_name()
    with admin.cleanup:
        project = admin.make("identity/projects", {"project": {"name": prefix}})
        user = admin.make("identity/users", {"user": {"name": prefix, "password": prefix}})
        (role,) = admin.get("identity/roles?name=member")["roles"]
        admin.call("PUT", f"identity/projects/{project['id']}/users/{user['id']}/roles/{role['id']}")
        member = Client(users["admin"] | dict.fromkeys(("OS_USERNAME", "OS_PASSWORD", "OS_PROJECT_NAME"), prefix))
        names = {"prefix": prefix, "project": project["id"], "user": user["id"]}
        names["image"] = member.get("image/images?name=cirros")["images"][0]["id"]
        names["outside"] = member.get("network/networks?name=ext-net")[0]["id"]
        try:
            yield Run({"member": member, "admin": admin, "stranger": Client(users["demo"])}, names)
        finally:
            _purge(member, admin)


def play(text, users):
    """Gives each step's line, status and body."""
    replies = []
    with new_project(users) as run:
        for line in text.splitlines():
            if line.startswith("until "):
                run.wait(line)
            elif line and line[0] not in "# ":
                replies.append((line, *run.step(line)))
    return replies


def expectations(text):
    found = re.findall(r"^  -> (\d+) ?(.*)$", text, re.MULTILINE)
    return [(int(status), json.loads(body) if body else None) for status, body in found]
