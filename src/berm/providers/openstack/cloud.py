"""What a resource's code sees of OpenStack: one region, as one user."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from berm.provider.resource import Operation
from berm.providers.openstack.collection import Collection, Kind
from berm.providers.openstack.ownership import Identity
from berm.providers.openstack.service import Service

if TYPE_CHECKING:
    from berm.providers.openstack.session import Session


class Cloud:
    def __init__(
        self,
        session: "Session",
        region: str,
        identity: Identity,
        variables: Mapping[str, str],
        local_path: Callable[[str], Path],
        confined: bool,
    ) -> None:
        self._session = session
        self._region = region
        self.identity = identity
        self.token = session.token
        self.variables = variables
        self.client = session.client  # with the provider's certificates and proxies, and without its token
        self.confined = confined  # whether no host but the cloud may be reached
        self.local_path = local_path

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
