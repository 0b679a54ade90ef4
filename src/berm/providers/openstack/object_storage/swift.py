"""Swift keeps everything about an account, a container or an object in headers. Here they are a body, in lower case."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from aiohttp import BytesPayload

from berm.provider.errors import unless_missing
from berm.provider.fields import LOCAL, OPTIONAL, Data, Field, string, string_map
from berm.provider.http import Body, Response
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.paging import Query
from berm.providers.openstack.preflight.catalogs import Planned

SWIFT = Kind("object-store", "", "")
SIGNING_KEYS = r"(?i)temp[-_]url[-_]key"
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def check_header(text: str) -> str | None:
    return "must not contain a line break or another control character." if _CONTROL.search(text) else None


def check_container(name: str) -> str | None:
    return None if re.fullmatch(r"[^/\x00]+", name) else 'must not be empty, or contain "/".'


def header(name: str, flags: int = OPTIONAL, **options: Any) -> Field:
    return string(flags, wire=name, **{"check": check_header, **options})


def key_form(key: str) -> str:
    return key.lower().replace("_", "-")


def metadata_form(metadata: Data) -> Data:
    """As Swift keeps it: an empty value is none."""
    return {key_form(key): value.strip() for key, value in metadata.items() if value and value.strip()}


def _check_metadata(metadata: Data) -> str | None:
    if not all(re.fullmatch(r"[^\x00-\x20\x7f:]+", key) for key in metadata):
        return "must have keys without spaces or colons, since they become the names of headers."
    return check_header("".join(filter(None, metadata.values())))


def metadata_field(prefix: str, **options: Any) -> Field:
    return string_map(
        OPTIONAL | LOCAL,
        check=_check_metadata,
        canonical=metadata_form,
        concealed=SIGNING_KEYS,
        **{"implied": lambda body: metadata_in(body, prefix), **options},
    )


def metadata_in(body: Data, prefix: str) -> Data:
    return {name.removeprefix(prefix): value for name, value in body.items() if name.startswith(prefix)}


def observe_metadata(op: Op, body: Data, prefix: str) -> None:
    """Keys that others added are left alone."""
    present = metadata_form(metadata_in(body, prefix))
    op["metadata"] = {key: present[key_form(key)] for key in op["metadata"] or () if key_form(key) in present}


def metadata_changes(old: Data | None, new: Data | None, prefix: str) -> Data:
    """Headers in which an empty value removes a key."""
    before, after = metadata_form(old or {}), metadata_form(new or {})
    return {prefix + key: after.get(key, "") for key in before | after if before.get(key) != after.get(key)}


def one_at_a_time(item: Planned) -> None:
    """The rule for a type whose name is its ID: deleting the old object would delete the new one."""
    names = [name for name in ("region", "container_name", "name") if name in item.before]
    if item.subject.action == "create-delete" and all(item.wanted[name] in (None, item.before[name]) for name in names):
        detail = 'The new one has the old one\'s name, and would be deleted with it. Turn "create_before_destroy" off.'
        item.fail("It cannot be made before it is destroyed", detail)


async def send(
    op: Op,
    method: str,
    path: Sequence[str],
    headers: Mapping[str, Any] = {},
    body: Body = None,
    query: Query = (),
    root: str = "",
) -> Response:
    texts = {name.title(): str(v).lower() if isinstance(v, bool) else str(v) for name, v in headers.items()}
    # Without a type, even an empty one, the HTTP client would claim one.
    texts = {"Content-Type": ""} | texts if method in ("PUT", "POST") else texts
    return await op.api.service(SWIFT.service).send(
        method, path, texts, BytesPayload(body) if isinstance(body, bytes) else body, query=query, root=root
    )


async def head(op: Op, path: Sequence[str], root: str = "") -> Data | None:
    """From the newest replica, so that a change just made is not taken for drift."""
    response = await unless_missing(send(op, "HEAD", path, {"x-newest": True}, root=root))
    return None if response is None else {name.lower(): value for name, value in response.headers.items()}
