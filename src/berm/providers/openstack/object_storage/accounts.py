"""A project's account, which always exists."""

from typing import Any

from berm.diagnostics import failure
from berm.provider.comparison import is_known
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OMITTED,
    REPLACE,
    WHOLE_BODY,
    Data,
    integer,
    string,
    string_map,
)
from berm.provider.resource import Resource
from berm.provider.transport import url_of
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.object_storage import limits, swift
from berm.providers.openstack.rest import REGION

_META = "x-account-meta-"
_QUOTA = "quota-bytes"  # which only a reseller can change


def _titled(headers: Data) -> Data:
    return {"-".join(part.capitalize() for part in name.split("-")): value for name, value in headers.items()}


def _without_quota(present: Data | None, wanted: Data | None) -> Data:
    """The quota stays unless the configuration sets it."""
    managed = _QUOTA in swift.metadata_form(wanted or {})
    return {key: value for key, value in swift.metadata_form(present or {}).items() if managed or key != _QUOTA}


def _same(old: Any, new: Any) -> bool:
    return is_known(new) and _without_quota(old, new) == swift.metadata_form(new or {})


async def _root(op: Op) -> str:
    """Empty for the project that is logged in to."""
    if op["project_id"] == op.api.identity.project:
        return ""
    start, found, _ = (await op.api.service(swift.SWIFT.service).endpoint())[0].partition("/AUTH_")
    if not found:
        detail = 'The cloud\'s object storage URL has no "AUTH_" and a project, so it serves only the one logged in to.'
        raise failure("Cannot reach another project's account", detail, path=("project_id",))
    return url_of(start, [f"AUTH_{op['project_id']}"])


class Account(Resource[Cloud]):
    """All metadata of a project's object storage account. Destroying the resource removes only that."""

    noun = "object storage account"
    kind = swift.SWIFT
    id_form = "{project_id}"
    review = (limits.metadata_fits,)
    fields = {
        "region": REGION,
        "project_id": string(DEFAULTED | REPLACE | LOCAL),
        "metadata": swift.metadata_field(_META, suppress=_same, implied=None),
        "headers": string_map(
            COMPUTED, wire=WHOLE_BODY, decode=_titled, follows=("metadata",), concealed=swift.SIGNING_KEYS
        ),
        "bytes_used": integer(COMPUTED, wire="x-account-bytes-used"),
        "container_count": integer(COMPUTED, wire="x-account-container-count"),
        "object_count": integer(COMPUTED, wire="x-account-object-count"),
        "quota_bytes": integer(COMPUTED | OMITTED, wire=_META + _QUOTA, follows=("metadata",)),
    }

    async def create(self, op: Op) -> None:
        op["project_id"] = op["project_id"] or op.api.identity.project
        await self.update(op)
        op["id"] = op["project_id"]

    async def read(self, op: Op) -> bool:
        body = await swift.head(op, (), await _root(op))
        if body is not None:
            op.absorb(body)
            op["metadata"] = _titled(swift.metadata_in(body, _META))
        return body is not None

    async def update(self, op: Op) -> None:
        await self._change(op, op["metadata"])
        await self.read(op)

    async def delete(self, op: Op) -> None:
        await self._change(op, None)

    async def _change(self, op: Op, wanted: Data | None) -> None:
        if headers := swift.metadata_changes(_without_quota(op.prior.get("metadata"), wanted), wanted, _META):
            await swift.send(op, "POST", (), headers, root=await _root(op))
