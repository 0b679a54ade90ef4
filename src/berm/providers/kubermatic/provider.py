"""The provider's types, and the installation that each operation runs against."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from berm.addresses import Mode
from berm.diagnostics import Diagnostic, failure
from berm.provider.comparison import is_known
from berm.provider.fields import Data
from berm.provider.native import NativeProvider
from berm.provider.resource import Operation, Resource
from berm.provider.survey import Item, UntoldError
from berm.providers.kubermatic.settings import FIELDS, resolve
from berm.values import Object, to_plain

if TYPE_CHECKING:
    from berm.providers.kubermatic.api import Api

_TYPES: dict[Mode, dict[str, str]] = {
    "managed": {
        "cluster": "clusters:Cluster",
        "node_deployment": "node_deployments:NodeDeployment",
        "project": "projects:Project",
        "service_account": "service_accounts:ServiceAccount",
        "service_account_token": "service_accounts:Token",
        "sshkey": "ssh_keys:SshKey",
    },
    "data": {
        "cluster": "clusters:ClusterSearch",
        "cluster_kubeconfig": "clusters:Kubeconfig",
        "node_deployment": "node_deployments:NodeDeploymentSearch",
        "project": "projects:ProjectSearch",
        "sshkey": "ssh_keys:SshKeySearch",
    },
}


class KubermaticProvider(NativeProvider["Api"]):
    """When `confined`, it ignores its block and reaches only the host that `environment` names."""

    config_fields = FIELDS
    types: ClassVar[dict[Mode, dict[str, str]]] = {
        mode: {f"kubermatic_{name}": f"{__package__}.{place}" for name, place in types.items()}
        for mode, types in _TYPES.items()
    }

    def __init__(self, environment: Mapping[str, str], directory: Path, *, confined: bool = False) -> None:
        super().__init__({})
        self._environment = environment
        self._directory = directory
        self._confined = confined
        self._block: Data = {}
        self._api: Api | None = None

    async def configure(self, config: Object) -> list[Diagnostic]:
        await self.close()
        self._block = {} if self._confined else to_plain(config)
        return []

    def _open(self) -> "Api":
        if unknown := ", ".join(f'"{name}"' for name, value in self._block.items() if not is_known(value)):
            raise failure(
                "The Kubermatic provider's configuration is not known yet",
                f"berm must read from KKP, but these provider arguments are known only after apply: {unknown}. "
                "Apply what they depend on first, with -target.",
            )
        from berm.providers.kubermatic.api import Api

        return Api(resolve(self._block, self._environment, self._directory))

    async def connect(self, declaration: Any, op: Operation["Api"]) -> None:
        op.api = self._api = self._api or self._open()
        # The sandbox has a new port on each run.
        if isinstance(declaration, Resource) and not self._confined:
            await _require_same_installation(declaration, op)

    async def _reach(self, item: Item["Api"]) -> "Api":
        if not is_known(self._block):  # such as a token that the same apply makes
            raise UntoldError
        return await super()._reach(item)

    async def close(self) -> None:
        api, self._api = self._api, None
        if api:
            await api.close()


async def _require_same_installation(resource: Any, op: Operation["Api"]) -> None:
    """To another installation everything looks deleted. One that has only moved still has the project."""
    from berm.providers.kubermatic.api import PROJECTS

    made_at = op.notes.get("host", op.api.host)
    if made_at != op.api.host and not await op.api.fetch(PROJECTS, resource.project(op.prior)):
        raise failure(
            "Wrong Kubermatic installation",
            f"This {resource.noun} was made at {made_at}, and {op.api.host} does not have its project. From there "
            'it would look deleted and be made again.\n\nCheck "host" and KUBERMATIC_HOST. To give the object up '
            'instead, remove it from the state with "berm state rm".',
        )
    op.notes["host"] = op.api.host
