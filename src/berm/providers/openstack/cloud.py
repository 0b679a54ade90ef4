"""What a resource's code sees of OpenStack: one region, as one user."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from berm.provider.resource import Operation
from berm.providers.openstack.collection import Collection, Kind
from berm.providers.openstack.ownership import Identity
from berm.providers.openstack.service import Service

if TYPE_CHECKING:
    from berm.providers.openstack.session import Session


class Cloud:
    def __init__(self, session: "Session", region: str, identity: Identity, variables: Mapping[str, str]) -> None:
        self._session = session
        self._region = region
        self.identity = identity
        self.variables = variables

    def service(self, type: str) -> Service:
        services, key = self._session.services, (self._region, type)
        if key not in services:
            services[key] = Service(self._session, type, self._region)
        service: Service = services[key]
        return service

    def __getitem__(self, kind: Kind) -> Collection:
        service = self.service(kind.service)
        if kind not in service.collections:
            service.collections[kind] = Collection(service, kind)
        collection: Collection = service.collections[kind]
        return collection

    async def region_of(self, kind: Kind) -> str:
        return (await self.service(kind.service).endpoint())[1]


Op = Operation[Cloud]
