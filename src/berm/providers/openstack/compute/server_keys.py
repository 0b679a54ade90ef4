"""The key to the kept copy of a server's user data: the ID of the request that made the server.

Nova draws it at random, and tells it only to those who may read the project, for as long as it has the server.
"""

import re

from berm.provider.fields import Data
from berm.provider.masking import SECRET_REQUEST_ID
from berm.provider.wire import leniently
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.faults import request_id_of
from berm.providers.openstack.kinds import SERVERS
from berm.providers.openstack.service import Version


def _as_key(request_id: str) -> str:
    """Anything but a random UUID might be guessed."""
    return request_id if re.fullmatch(r"req-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}", request_id) else ""


async def create_with_key(op: Op, body: Data, beside: Data | None, version: Version | None) -> Data:
    ids: list[str] = []
    before = SECRET_REQUEST_ID.set("user_data" in body)
    try:
        made = await op.api[SERVERS].create(
            body, beside, version, on_success=lambda response: ids.append(request_id_of(response))
        )
    finally:
        SECRET_REQUEST_ID.reset(before)
    op.text_key = _as_key(ids[0])
    return made


async def fetch_key(op: Op) -> str:
    assert SERVERS.history
    path, version = SERVERS.history  # from 2.58 the list has pages, with the create on the last
    history = await op.api[SERVERS].service.call("GET", (SERVERS.path, op["id"], path), version=version)
    with leniently():
        for action in history["instanceActions"]:
            if action["action"] == "create":
                return _as_key(action["request_id"])
    return ""
