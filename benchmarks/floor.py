"""The least that any tool must do for a cloud workload: floor.py SERVERS RULES STEP.

It makes only the calls that are needed, each as early as it can. It checks nothing first, and survives no crash.
"""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp

NAME, IMAGE, FLAVOR, OUTSIDE = "benchmark", "cirros", "m1.tiny", "ext-net"
MADE = Path("floor.json")
ROOTS = {"network": "/v2.0", "image": "/v2", "identity": "/v3"}
IN_FLIGHT = 16
POLL_SECONDS = 0.5


class Api:
    """A path starts with the service's type, as in "network/ports"."""

    def __init__(self, session, endpoints):
        self._session, self._endpoints = session, endpoints

    async def call(self, method, path, body=None):
        service, _, rest = path.partition("/")
        root = ROOTS.get(service, "")
        url = f"{self._endpoints[service].rstrip('/').removesuffix(root)}{root}/{rest}"
        async with self._session.request(method, url, json=body) as reply:
            text = await reply.text()
        if not reply.ok:
            raise RuntimeError(f"{method} {url} answered {reply.status}: {text}")
        return json.loads(text) if text.startswith("{") else None

    async def list(self, path):
        return next(each for each in (await self.call("GET", path)).values() if isinstance(each, list))

    async def make(self, path, key, **attributes):
        return (await self.call("POST", path, {key: attributes}))[key].get("id")

    async def delete(self, path, *ids):
        await asyncio.gather(*(self.call("DELETE", f"{path}/{id}") for id in ids))


@asynccontextmanager
async def logged_in(variables):
    domain = {"name": "Default"}
    user = {"name": variables["OS_USERNAME"], "password": variables["OS_PASSWORD"], "domain": domain}
    auth = {
        "identity": {"methods": ["password"], "password": {"user": user}},
        "scope": {"project": {"name": variables["OS_PROJECT_NAME"], "domain": domain}},
    }
    url = f"{variables['OS_AUTH_URL'].rstrip('/').removesuffix('/v3')}/v3/auth/tokens"
    connector = aiohttp.TCPConnector(limit=IN_FLIGHT)
    async with aiohttp.ClientSession(connector=connector, headers={"User-Agent": "berm-floor"}) as session:
        async with session.post(url, json={"auth": auth}, raise_for_status=True) as reply:
            session.headers["X-Auth-Token"] = reply.headers["X-Subject-Token"]
            catalog = (await reply.json())["token"]["catalog"]
        endpoints = {
            service["type"]: endpoint["url"]
            for service in catalog
            for endpoint in service["endpoints"]
            if endpoint["interface"] == "public"
        }
        yield Api(session, endpoints)


async def until_none(api, path):
    while await api.list(path):
        await asyncio.sleep(POLL_SECONDS)


async def apply(api, servers, rules):
    group = asyncio.create_task(api.make("network/security-groups", "security_group", name=NAME))

    async def make_rules():
        rule = {"security_group_id": await group, "direction": "ingress", "ethertype": "IPv4", "protocol": "tcp"}
        each = [rule | {"port_range_min": port, "port_range_max": port} for port in range(8000, 8000 + rules)]
        await api.call("POST", "network/security-group-rules", {"security_group_rules": each})

    _, *fleet = await asyncio.gather(make_rules(), *([make_fleet(api, servers, group)] if servers else []))
    MADE.write_text(json.dumps({"group": await group, "fleet": fleet}))


async def make_fleet(api, count, group):
    async def id_of(path, name):
        return next(each["id"] for each in await api.list(path) if each["name"] == name)

    async def make_router():
        gateway = {"network_id": await outside}
        router = await api.make("network/routers", "router", name=NAME, external_gateway_info=gateway)
        await api.call("PUT", f"network/routers/{router}/add_router_interface", {"subnet_id": await subnet})
        return router

    async def make_subnet():
        return await api.make("network/subnets", "subnet", network_id=await network, cidr="10.61.0.0/24", ip_version=4)

    async def boot():
        await key
        server = {"imageRef": await image, "flavorRef": await flavor, "key_name": NAME}
        ids = await asyncio.gather(
            *(
                api.make("compute/servers", "server", name=f"{NAME}-{n}", networks=[{"port": port}], **server)
                for n, port in enumerate(ports)
            )
        )
        await until_none(api, "compute/servers?status=BUILD")
        if len(await api.list("compute/servers?status=ACTIVE")) != count:
            raise RuntimeError("A server failed to boot.")
        return ids

    async def expose(port):
        await router
        return await api.make("network/floatingips", "floatingip", floating_network_id=await outside, port_id=port)

    outside = asyncio.create_task(id_of(f"network/networks?name={OUTSIDE}", OUTSIDE))
    image = asyncio.create_task(id_of(f"image/images?name={IMAGE}", IMAGE))
    flavor = asyncio.create_task(id_of("compute/flavors", FLAVOR))
    key = asyncio.create_task(api.make("compute/os-keypairs", "keypair", name=NAME))
    network = asyncio.create_task(api.make("network/networks", "network", name=NAME))
    subnet = asyncio.create_task(make_subnet())
    router = asyncio.create_task(make_router())
    await subnet
    wanted = [{"network_id": await network, "security_groups": [await group]}] * count
    ports = [port["id"] for port in (await api.call("POST", "network/ports", {"ports": wanted}))["ports"]]
    servers, *addresses = await asyncio.gather(boot(), *map(expose, ports))
    made = {"network": await network, "subnet": await subnet, "router": await router}
    return made | {"ports": ports, "servers": servers, "addresses": addresses}


async def read(api, servers, _):
    paths = ["network/security-groups"]  # each with its rules
    if servers:
        paths += (f"network/{kind}" for kind in ("networks", "subnets", "routers", "ports", "floatingips"))
        paths += "compute/servers/detail", "compute/os-keypairs"
    await asyncio.gather(*map(api.list, paths))


async def destroy(api, *_):
    made = json.loads(MADE.read_text())
    for fleet in made["fleet"]:
        await destroy_fleet(api, **fleet)
    await api.delete("network/security-groups", made["group"])


async def destroy_fleet(api, network, subnet, router, ports, servers, addresses):
    async def delete_servers():
        await api.delete("compute/servers", *servers)
        await until_none(api, "compute/servers")
        await api.delete("network/ports", *ports)

    async def delete_router():
        await api.delete("network/floatingips", *addresses)
        await api.call("PUT", f"network/routers/{router}/remove_router_interface", {"subnet_id": subnet})
        await api.delete("network/routers", router)

    await asyncio.gather(delete_servers(), delete_router(), api.delete("compute/os-keypairs", NAME))
    await api.delete("network/networks", network)


STEPS = {"apply": apply, "no-change plan": read, "destroy": destroy}


async def main(servers, rules, step):
    async with logged_in(os.environ) as api:
        await STEPS[step](api, int(servers), int(rules))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
