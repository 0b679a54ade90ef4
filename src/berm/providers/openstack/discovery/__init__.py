"""Finds what a project holds, and says how a configuration would put it."""

import asyncio
from collections.abc import Mapping

from berm.provider.discovery import Discovery, Key, Selection
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Cloud
from berm.providers.openstack.discovery.arguments import Reader, describe
from berm.providers.openstack.discovery.balancers import find_balancers
from berm.providers.openstack.discovery.linking import Linker
from berm.providers.openstack.discovery.networks import find_networks
from berm.providers.openstack.discovery.ports import find_ports
from berm.providers.openstack.discovery.project import Project
from berm.providers.openstack.discovery.security import find_groups
from berm.providers.openstack.discovery.servers import find_servers
from berm.providers.openstack.discovery.zones import find_zones

_FINDERS = (find_networks, find_groups, find_ports, find_servers, find_balancers, find_zones)


async def discover(cloud: Cloud, reader: Reader, selection: Selection, managed: Mapping[Key, Data]) -> Discovery:
    await cloud.service("network").endpoint()  # any other service may be absent, but a wrong region is an error
    project = Project(cloud, selection, managed)
    await asyncio.gather(*(find(project) for find in _FINDERS))
    selected = [each for each in project.found if project.selects(each)]
    new = [each for each in selected if not each.managed_as]
    await asyncio.gather(*(describe(project, reader, each) for each in new))
    blocks = [each.block for each in new if each.block]
    await asyncio.gather(*map(Linker(project).link, blocks))
    return Discovery(blocks, len(selected) - len(new), project.warnings)
