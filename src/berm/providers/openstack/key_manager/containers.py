"""Containers of secrets."""

from collections.abc import Iterator

from berm.diagnostics import Diagnostic
from berm.provider import checks, wire
from berm.provider.comparison import is_known
from berm.provider.errors import CallError, Refusal, unless_missing
from berm.provider.fields import COMPUTED, LOCAL, OPTIONAL, REPLACE, REQUIRED, Data, block_list, block_set, string
from berm.provider.planning import Draft
from berm.provider.resource import DataSource, only_one
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.key_manager import barbican
from berm.providers.openstack.key_manager.barbican import CONTAINERS, BarbicanResource
from berm.providers.openstack.rest import REGION

_REFERENCE = {"name": string(), "secret_ref": string(REQUIRED, canonical=barbican.id_in)}
# By a container's type, the names that its secrets must have, and those that they may have besides.
_NAMES = {
    "rsa": (("public_key", "private_key"), ("private_key_passphrase",)),
    "certificate": (("certificate",), ("private_key", "private_key_passphrase", "intermediates")),
}
_ADDED_AGAIN = (
    "Barbican fails like this if the container has held the same secret under the same name before. "
    "Then only a new container helps: apply with -replace."
)
_SHOWN = {
    "container_ref": string(COMPUTED),
    "consumers": block_list(COMPUTED, fields={"name": string(), "url": string(wire="URL")}),
    **barbican.HISTORY,
}


def _references(blocks: list[Data] | None) -> dict[tuple[str, str], Data]:
    return {
        (each["name"] or "", barbican.id_in(each["secret_ref"])): wire.create_body(_REFERENCE, each)
        for each in blocks or ()
    }


class SecretContainer(BarbicanResource):
    """Secrets that belong together, such as a certificate and its key."""

    noun = "secret container"
    kind = CONTAINERS
    timeouts = barbican.HALF_AN_HOUR
    fields = {
        "region": REGION,
        "name": string(OPTIONAL | REPLACE),
        "type": string(REQUIRED | REPLACE, check=checks.one_of("generic", "rsa", "certificate")),
        "secret_refs": block_set(fields=_REFERENCE),
        "acl": barbican.ACL,
        **_SHOWN,
    }

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        blocks = config["secret_refs"]
        if not (isinstance(config["type"], str) and config["type"] in _NAMES and isinstance(blocks, list) and blocks):
            return
        needed, optional = _NAMES[config["type"]]
        names = [each["name"] if isinstance(each, dict) else each for each in blocks]
        if is_known(names) and not set(needed) <= set(names) <= {*needed, *optional}:
            rule = f"must name {' and '.join(needed)}, and may name {', '.join(optional)}"
            yield checks.invalid(("secret_refs",), f"{rule}, in a container of this type.")

    def amend(self, draft: Draft) -> None:
        """Barbican changes the secrets of generic containers only."""
        if draft.changes("secret_refs") and draft.planned["type"] != "generic":
            draft.forced.append(("secret_refs",))

    async def complete(self, op: Op, body: Data) -> None:
        await barbican.write_acl(op, CONTAINERS)
        await self.observe(op, body)

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(await barbican.with_acl(op, CONTAINERS, body))

    async def update(self, op: Op) -> None:
        old, new = _references(op.prior["secret_refs"]), _references(op["secret_refs"])
        for key in sorted(old.keys() - new.keys()):
            await unless_missing(op.api[CONTAINERS].write("DELETE", op["id"], "secrets", body=old[key]))
        for key in sorted(new.keys() - old.keys()):
            try:
                await op.api[CONTAINERS].write("POST", op["id"], "secrets", body=new[key])
            except Refusal as refusal:
                raise (CallError(f"{refusal.detail}\n\n{_ADDED_AGAIN}") if refusal.status == 500 else refusal) from None
        await self.complete(op, await self.ready(op, {}))


class SecretContainerSearch(DataSource[Cloud]):
    """Finds one container of secrets by its name."""

    noun = "secret container"
    fields = {
        "region": string(OPTIONAL | LOCAL),
        "name": string(),
        "type": string(COMPUTED),
        "secret_refs": block_set(COMPUTED, fields={"name": string(), "secret_ref": string()}),
        "acl": barbican.SHOWN_ACL,
        **_SHOWN,
    }

    async def read(self, op: Op) -> None:
        body = only_one(await barbican.search(op, CONTAINERS, [("name", op["name"])]), self.noun)
        op.absorb(await barbican.with_acl(op, CONTAINERS, body))
        op["id"] = body["id"]
