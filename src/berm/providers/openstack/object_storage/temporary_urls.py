"""Signed URLs. They exist only in state."""

import hashlib
import hmac
import re
from time import time
from urllib.parse import unquote

from berm.diagnostics import failure
from berm.provider import checks
from berm.provider.fields import COMPUTED, OPTIONAL, REPLACE, REQUIRED, SENSITIVE, boolean, integer, string
from berm.provider.planning import Draft
from berm.provider.resource import Resource
from berm.provider.rules import needs
from berm.provider.transport import url_of
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.object_storage import swift
from berm.providers.openstack.rest import REGION
from berm.values import UNKNOWN

_FIXED = OPTIONAL | REPLACE


class TemporaryUrl(Resource[Cloud]):
    """A URL that gives access to an object for `ttl` seconds. With `regenerate`, an expired one is replaced."""

    noun = "temporary URL"
    kind = Kind(swift.SWIFT.service, "", "", per_user=True)  # reading it shows nothing about the project
    once_plain = ("url",)
    id_form = ""
    review = (needs("container", "container"),)
    fields = {
        "region": REGION,
        "container": string(REQUIRED | REPLACE, check=swift.check_container),
        "object": string(REQUIRED | REPLACE),
        "ttl": integer(REQUIRED | REPLACE),
        "method": string(_FIXED, default="get", check=checks.one_of("get", "post")),
        "key": string(_FIXED | SENSITIVE),
        "digest": string(_FIXED, check=checks.one_of("sha1", "sha256", "sha512")),
        "split": string(_FIXED),
        "regenerate": boolean(_FIXED),
        "url": string(COMPUTED | SENSITIVE),
    }

    def amend(self, draft: Draft) -> None:
        expiry = draft.prior and re.search(r"[?&]temp_url_expires=(\d{1,18})", draft.prior["url"] or "")
        if expiry and draft.planned["regenerate"] and int(expiry[1]) < time():
            draft.planned["url"] = UNKNOWN
            draft.forced.append(("url",))

    async def create(self, op: Op) -> None:
        root, split = (await op.api.service(self.kind.service).endpoint())[0], op["split"] or "/v1/"
        url = url_of(root, (op["container"], *op["object"].split("/")))
        if split not in url:
            detail = f'The signed part of the URL starts at "{split}", and the cloud\'s {root} does not have that.'
            raise failure("Cannot sign the URL", detail, path=("split",))
        expiry = int(time()) + op["ttl"]
        signed = f"{op['method'].upper()}\n{expiry}\n{unquote(url[url.index(split) :])}"
        signature = hmac.new((await _key(op)).encode(), signed.encode(), op["digest"] or "sha1").hexdigest()
        op["url"] = f"{url}?temp_url_sig={signature}&temp_url_expires={expiry}"
        op["id"] = hashlib.md5(op["url"].encode(), usedforsecurity=False).hexdigest()

    async def read(self, op: Op) -> bool:
        return True

    async def delete(self, op: Op) -> None:
        """The URL works until it expires, or until its key changes."""


async def _key(op: Op) -> str:
    key: str | None = (
        op["key"]
        or (await swift.head(op, (op["container"],)) or {}).get("x-container-meta-temp-url-key")
        or (await swift.head(op, ()) or {}).get("x-account-meta-temp-url-key")
    )
    if not key:
        detail = 'Set "Temp-URL-Key" in the metadata of the container or the account, or give it as "key".'
        raise failure("No key to sign the URL with", detail)
    return key
