"""What a new sandbox starts with."""

import hashlib
import secrets

from .api import Caller, Context, Upload
from .cinder import types
from .glance import images
from .keystone import directory
from .keystone.tokens import Signer
from .neutron.networks import NETWORK
from .neutron.subnets import SUBNET
from .nova import flavors
from .tables import SETTINGS

USERS = {"demo": "member", "other": "member", "admin": "admin"}  # each in a project of the same name
FLAVORS = {  # vCPUs, MB of RAM, GB of disk
    "m1.tiny": (1, 512, 1),
    "m1.small": (1, 2048, 20),
    "m1.medium": (2, 4096, 40),
    "m1.huge": (48, 1994752, 40),
}


def seed(context: Context) -> None:
    store = context.store
    if store.get(SETTINGS, "secret"):
        return
    store.put(SETTINGS, {"id": "secret", "value": secrets.token_hex(32)})

    password = Signer(store).seeded_password()
    for name, role in USERS.items():
        project = directory.add_project(context, {"name": name})
        user = directory.add_user(context, {"name": name, "password": password, "default_project_id": project["id"]})
        directory.grant(context, user, project["id"], role)
        if role == "admin":
            context.caller = Caller(user["id"], project["id"], admin=True)

    for number, (name, (vcpus, ram, disk)) in enumerate(FLAVORS.items(), 1):
        flavors.add(context, {"id": str(number), "name": name, "vcpus": vcpus, "ram": ram, "disk": disk})

    provider = {"provider:network_type": "flat", "provider:physical_network": "external"}
    network = NETWORK.create(context, {"name": "ext-net", "router:external": True, **provider})
    subnet = {"name": "ext-subnet", "ip_version": 4, "cidr": "198.18.0.0/16", "enable_dhcp": False}
    SUBNET.create(context, {"network_id": network["id"], **subnet})

    formats = {"disk_format": "raw", "container_format": "bare"}
    image = images.add(context, {"name": "cirros", "visibility": "public", **formats})
    data = bytes(2**20)
    md5, sha512 = hashlib.md5(data, usedforsecurity=False), hashlib.sha512(data)
    images.activate(context, image, Upload(len(data), md5.hexdigest(), sha512.hexdigest()))

    types.add(context, {"name": types.DEFAULT, "description": "Default Volume Type"})
