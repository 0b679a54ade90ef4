"""Secrets."""

import asyncio
import re
from base64 import b64encode
from collections.abc import Iterable

from aiohttp import BytesPayload

from berm.diagnostics import Diagnostic, error, warning
from berm.provider import checks
from berm.provider.errors import Refusal
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    KEPT,
    LOCAL,
    OPTIONAL,
    REPLACE,
    SENSITIVE,
    UNREAD,
    UNSENT,
    Data,
    boolean,
    integer,
    string,
    string_map,
)
from berm.provider.planning import Draft
from berm.provider.resource import DataSource, only_one
from berm.provider.rules import loses
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.key_manager import barbican
from berm.providers.openstack.key_manager.barbican import SECRETS, BarbicanResource
from berm.providers.openstack.rest import REGION
from berm.providers.openstack.times import check_time, in_utc

_TYPE_CHECK = checks.one_of("symmetric", "public", "private", "passphrase", "certificate", "opaque")
_CHOSEN = DEFAULTED | REPLACE
_PAYLOAD = ("payload", "payload_content_type", "payload_content_encoding")


def _media_type(text: str) -> str:
    return text.partition(";")[0].strip().lower()


def _lower_keys(metadata: Data | None) -> Data:
    return {key.lower(): value for key, value in (metadata or {}).items()}


def _content_type(body: Data) -> str:
    return str((body.get("content_types") or {}).get("default", ""))


async def _in_full(op: Op, body: Data) -> Data:
    body, metadata = await asyncio.gather(
        barbican.with_acl(op, SECRETS, body), barbican.part_of(op, SECRETS, body["id"], "metadata")
    )
    return body | (metadata or {})


async def _payload(op: Op, body: Data) -> str:
    """Text as it is, and anything else in base64."""
    if not (type := _content_type(body)):
        return ""
    path = (SECRETS.path, body["id"], "payload")
    data = (await op.api.service(SECRETS.service).send("GET", path, {"Accept": type}, None)).body
    return data.decode(errors="replace") if type.startswith("text/") else b64encode(data).decode()


class Secret(BarbicanResource):
    """A password, key or certificate. Its payload is also in the state."""

    noun = "secret"
    kind = SECRETS
    timeouts = barbican.HALF_AN_HOUR
    review = (loses("The secret is deleted, and whatever only it can decrypt is lost"),)
    fields = {
        "region": REGION,
        "name": string(OPTIONAL | REPLACE, canonical=str.strip),
        **dict.fromkeys(("algorithm", "mode"), string(_CHOSEN)),
        "bit_length": integer(_CHOSEN),
        "secret_type": string(_CHOSEN, check=_TYPE_CHECK),
        "expiration": barbican.EXPIRATION,
        "payload": string(OPTIONAL | REPLACE | SENSITIVE | LOCAL, canonical=str.strip),
        "payload_content_type": string(
            OPTIONAL | REPLACE | UNSENT | KEPT,
            wire="content_types.default",
            check=barbican.CONTENT_TYPE_CHECK,
            canonical=_media_type,
        ),
        "payload_content_encoding": string(OPTIONAL | REPLACE | LOCAL, check=checks.one_of("base64", "binary")),
        "metadata": string_map(OPTIONAL | LOCAL, canonical=_lower_keys, implied=lambda body: body.get("metadata")),
        "all_metadata": string_map(COMPUTED, wire="metadata", follows=("metadata",)),
        "acl": barbican.ACL,
        "content_types": string_map(COMPUTED),
        "secret_ref": string(COMPUTED),
        **barbican.HISTORY,
    }

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        if config["payload"] and config["payload_content_type"] is None:
            detail = 'A payload needs "payload_content_type", such as "text/plain".'
            yield error("Missing required argument", detail, path=("payload",))

    def amend(self, draft: Draft) -> None:
        """A secret is not replaced for another way to write the same bytes, nor by one without a payload."""
        if draft.prior is None:
            return
        old, new = (draft.prior["payload"] or "").strip(), draft.config["payload"]
        encoding, was = draft.config["payload_content_encoding"], draft.prior["payload_content_encoding"]
        fetched = "implied" in draft.notes and not str(draft.prior["payload_content_type"]).startswith("text/")
        if new is None:
            draft.keep(*_PAYLOAD)
        elif isinstance(new, str) and not was:
            if encoding == "base64":
                same = "implied" in draft.notes and "".join(new.split()) == old
            else:
                same = fetched and b64encode(new.encode()).decode() == old
            if same:
                draft.keep("payload", "payload_content_encoding")

    async def complete(self, op: Op, body: Data) -> None:
        """The ACL comes first, so that the payload is never open to the whole project by mistake."""
        await barbican.write_acl(op, SECRETS)
        if op["payload"] and not _content_type(body):
            headers = {"Content-Type": op["payload_content_type"], "Accept": "application/json"}
            if op["payload_content_encoding"] == "base64":
                headers["Content-Encoding"] = "base64"
            service = op.api.service(SECRETS.service)
            await service.send("PUT", (SECRETS.path, op["id"]), headers, BytesPayload(op["payload"].encode()))
        await self._write_metadata(op, {})

    async def update(self, op: Op) -> None:
        await barbican.write_acl(op, SECRETS)
        shown = await barbican.part_of(op, SECRETS, op["id"], "metadata")
        await self._write_metadata(op, (shown or {}).get("metadata") or {})

    async def _write_metadata(self, op: Op, present: Data) -> None:
        managed = _lower_keys(op.prior.get("metadata"))
        wanted = {key: value for key, value in present.items() if key not in managed} | _lower_keys(op["metadata"])
        if wanted != present:
            await op.api[SECRETS].write("PUT", op["id"], "metadata", body={"metadata": wanted})
        await self.observe(op, await self.ready(op, {}))

    async def observe(self, op: Op, body: Data) -> None:
        """A payload cannot change, so it is fetched only for an import."""
        op.absorb(await _in_full(op, body))
        present = op["all_metadata"] or {}
        op["metadata"] = {key: present[key.lower()] for key in op["metadata"] or () if key.lower() in present}
        if op.importing:
            op["payload"] = await _payload(op, body)


def _check_filter(text: str) -> str | None:
    return check_time(re.sub(r"^[gl]te?:", "", text)) and 'must be a time such as "gt:2030-01-31T12:00:00Z".'


def _encode_filter(text: str) -> str:
    time = re.sub(r"^[gl]te?:", "", text)
    return text.removesuffix(time) + in_utc(time)


class SecretSearch(DataSource[Cloud]):
    """Finds one secret, and reads its payload."""

    noun = "secret"
    fields = {
        "region": string(OPTIONAL | LOCAL),
        **dict.fromkeys(("name", "mode", "algorithm"), string()),
        "bit_length": integer(),
        "secret_type": string(check=_TYPE_CHECK),
        "acl_only": boolean(OPTIONAL | UNREAD),
        **{
            name: string(OPTIONAL | UNREAD, wire=key, check=_check_filter, encode=_encode_filter)
            for name, key in {
                "created_at_filter": "created",
                "updated_at_filter": "updated",
                "expiration_filter": "expiration",
            }.items()
        },
        "payload": string(COMPUTED | SENSITIVE | LOCAL),
        "payload_content_type": string(COMPUTED, wire="content_types.default"),
        "payload_content_encoding": string(COMPUTED | LOCAL),
        **dict.fromkeys(("metadata", "content_types"), string_map(COMPUTED)),
        "expiration": barbican.time_at("expiration"),
        "secret_ref": string(COMPUTED),
        "acl": barbican.SHOWN_ACL,
        **barbican.HISTORY,
    }

    async def read(self, op: Op) -> None:
        spelled = {"algorithm": "alg", "bit_length": "bits"}
        query = [(spelled.get(key, key), value) for key, value in op.create_body().items()]
        body = only_one(await barbican.search(op, SECRETS, query), self.noun)
        op.absorb(await _in_full(op, body))
        op["id"] = body["id"]
        try:
            op["payload"] = await _payload(op, body)
        except Refusal as refusal:
            if refusal.status != 403:
                raise
            detail = f'You may see the secret, but not read it, so "payload" is empty.\n\n{refusal.detail}'
            op.warnings.append(warning("The payload is withheld", detail))
