"""Upgrading from Terraform 0.11, with the schemas of the providers that berm can run."""

from collections.abc import Sequence
from functools import cache

from berm.api.workspace import Workspace
from berm.config.provider_sources import implied_source
from berm.diagnostics import BermError
from berm.schema import BlockSchema
from berm.upgrade import Proposal, propose


def propose_upgrade(workspace: Workspace, value_files: Sequence[str] = ()) -> Proposal:
    """Reads no state and calls no cloud. `berm.upgrade.write` carries the proposal out."""
    with workspace.session() as session:

        async def fetch(kind: str, type: str, provider_name: str) -> BlockSchema | None:
            try:
                provider = session.runtime.providers.unconfigured(implied_source(provider_name))
                if kind == "provider":
                    return await provider.config_schema()
                schema = await provider.schema("data" if kind == "data" else "managed", type)
            except BermError:
                return None
            return schema.block if schema else None

        return propose(workspace.directory, cache(lambda *key: session.run(fetch(*key))), value_files)
