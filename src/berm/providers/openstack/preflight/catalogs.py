"""The things that arguments name, by ID or by name, and whether they will be there."""

from collections.abc import Awaitable
from contextlib import suppress
from functools import partial
from typing import Any

from berm.diagnostics import failure
from berm.provider.comparison import is_known
from berm.provider.fields import Data
from berm.provider.review import Tie
from berm.provider.rules import LookUp, names
from berm.provider.survey import Item, Rule, UntoldError
from berm.provider.wire import UNREADABLE
from berm.providers.openstack import kinds
from berm.providers.openstack.cloud import Cloud
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.rest import exact_image_name, id_of, looks_like_id
from berm.values import Path

Planned = Item[Cloud]


def amount(body: Data, name: str) -> int:
    """Zero if the cloud gives no number."""
    with suppress(*UNREADABLE):
        return int(body[name])
    return 0


class Catalog:
    """`made_by` and `shared_by` list resource types, without "openstack_", that make one or bring one into sight."""

    def __init__(self, kind: Kind, noun: str, made_by: tuple[str, ...], shared_by: tuple[str, ...] = ()) -> None:
        self.kind = kind
        self.noun = noun
        self.made_by = [f"openstack_{type}" for type in made_by]
        self._shared_by = [f"openstack_{type}" for type in shared_by]

    def id_in(self, pattern: str) -> Rule:
        return names(pattern, self.by_id)

    def name_in(self, pattern: str) -> Rule:
        return self.after_its_maker(pattern, self.by_name)

    def name_or_id_in(self, pattern: str) -> Rule:
        return self.after_its_maker(pattern, self.by_name_or_id)

    def made(self, item: Planned) -> None:
        """The rule for a type in `made_by`: what names the object in plain text comes after it."""
        item.subject.provides += [Tie(f"{self.noun} name", key) for key in item.keys("name")]

    def after_its_maker(self, pattern: str, look_up: LookUp) -> Rule:
        exists = names(pattern, look_up)

        def rule(item: Planned) -> Awaitable[None] | None:
            item.subject.needs += [Tie(f"{self.noun} name", key) for key in item.keys(pattern) if key]
            return exists(item)

        return rule

    def managed(self, item: Planned, pattern: str, key: str | None) -> list[Planned]:
        """The plan's objects of this kind that have such a value."""
        return [each for type in self.made_by for each in item.survey.having(type, pattern, key)]

    async def by_id(self, item: Planned, id: str, path: Path) -> Data:
        if body := await self._identified(item, id):
            return body
        await self._unless_coming(item, id)
        hint = ""
        if same_name := await self.named(item, id):
            argument = f"{self.noun}_name"
            hint = f'use "{argument}"' if argument in item.wanted else f"its ID is {same_name[0].get('id')}"
            hint = f" That is a name; {hint}."
        raise failure(f"No such {self.noun}", f'There is no {self.noun} with the ID "{id}".{hint}', path=path)

    async def by_name(self, item: Planned, name: str, path: Path) -> Data:
        found = await self._named_at_apply(item, name)
        if not found:
            await self._unless_coming(item, name)
        if len(found) != 1:
            cloud = await item.api()
            await item.survey.once((cloud[self.kind], name, path), partial(self.choose, cloud, name, found, path))
        return found[0]

    async def by_name_or_id(self, item: Planned, text: str, path: Path) -> Data:
        body = await self._identified(item, text) if looks_like_id(text) else None
        return body or await self.by_name(item, text, path)

    async def if_any(self, item: Planned, id: Any, name: Any = None) -> Data | None:
        """The object with this ID, or else this name, if it can be found and the plan leaves it as it is."""
        with suppress(UntoldError):
            if isinstance(id or name, str):
                found = [await self._identified(item, id)] if id else await self._named_at_apply(item, name)
                if len(found) == 1 and found[0] and not self.may_change(item, found[0]["id"]):
                    return found[0]
        return None

    async def _identified(self, item: Planned, id: str) -> Data | None:
        cloud = await item.api()
        return await item.survey.once((cloud[self.kind], "id", id), partial(self.with_id, cloud, id))

    async def _named_at_apply(self, item: Planned, name: str) -> list[Data]:
        managed = self.managed(item, "name", name)
        if any(each.creates or each.after.get("name") == name != each.before.get("name") for each in managed):
            raise UntoldError
        found = await self.named(item, name)
        leaving = {each.before.get("id") for each in managed if each.after.get("name") != name}
        return [each for each in found if each.get("id") not in leaving] or found[:1]

    def may_change(self, item: Planned, id: str) -> bool:
        return item.survey.writes(*self._shared_by) or any(each.writes for each in self.managed(item, "id", id))

    async def choose(self, cloud: Cloud, name: str, found: list[Data], path: Path) -> None:
        """Raises the error for a name that none has, or several."""
        await id_of(cloud, self.kind, self.noun, name, found, path)

    async def with_id(self, cloud: Cloud, id: str) -> Data | None:
        return await cloud[self.kind].get(id)

    async def with_name(self, cloud: Cloud, name: str) -> list[Data]:
        """It may return others too."""
        objects = cloud[self.kind]
        return await (objects.having("name", name) if self.kind.service == "network" else objects.listed())

    async def named(self, item: Planned, name: str) -> list[Data]:
        cloud = await item.api()
        found = await item.survey.once((cloud[self.kind], "name", name), partial(self.with_name, cloud, name))
        return [each for each in found if each.get("name") == name]

    async def _unless_coming(self, item: Planned, text: str) -> None:
        """What is missing now may be made by the same plan, under a name that is not known yet, or shared by it."""

        async def coming() -> bool:
            by_type = item.survey.by_type
            makers = [each for type in self.made_by for each in by_type.get(type, ()) if each.writes]
            return item.survey.writes(*self._shared_by) or any(
                text in each.wanted.values() or not (looks_like_id(text) or is_known(each.wanted.get("name")))
                for each in makers
            )

        if await item.survey.once((self, "coming", text), coming):
            raise UntoldError


class _Images(Catalog):
    async def with_name(self, cloud: Cloud, name: str) -> list[Data]:
        return await cloud[self.kind].listed(("name", exact_image_name(name)))


class _PrivateToo(Catalog):
    async def with_name(self, cloud: Cloud, name: str) -> list[Data]:
        return await cloud[self.kind].listed(("is_public", "None"))


class _SecurityGroups(Catalog):
    async def with_name(self, cloud: Cloud, name: str) -> list[Data]:
        """The project's own come first, and an administrator sees those of all projects."""
        found = await super().with_name(cloud, name)
        return [each for each in found if each.get("tenant_id") == cloud.identity.project] or found[:1]


_RBAC = ("networking_rbac_policy_v2",)
NETWORK = Catalog(kinds.NETWORKS, "network", ("networking_network_v2",), _RBAC)
SUBNET = Catalog(kinds.SUBNETS, "subnet", ("networking_subnet_v2",), _RBAC)
ROUTER = Catalog(kinds.ROUTERS, "router", ("networking_router_v2",))
PORT = Catalog(kinds.PORTS, "port", ("networking_port_v2",))
SECURITY_GROUP = _SecurityGroups(
    kinds.SECURITY_GROUPS, "security group", ("networking_secgroup_v2", "compute_secgroup_v2"), _RBAC
)
IMAGE = _Images(
    kinds.IMAGES, "image", ("images_image_v2",), ("images_image_access_v2", "images_image_access_accept_v2")
)
FLAVOR = _PrivateToo(kinds.FLAVORS, "flavor", ("compute_flavor_v2",), ("compute_flavor_access_v2",))
SERVER = Catalog(kinds.SERVERS, "server", ("compute_instance_v2",))
VOLUME = Catalog(kinds.VOLUMES, "volume", ("blockstorage_volume_v3", "blockstorage_volume_v2"))
VOLUME_TYPE = _PrivateToo(
    kinds.VOLUME_TYPES, "volume type", ("blockstorage_volume_type_v3",), ("blockstorage_volume_type_access_v3",)
)
