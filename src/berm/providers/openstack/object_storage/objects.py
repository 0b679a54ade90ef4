"""Objects."""

import hashlib
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from berm.diagnostics import failure
from berm.provider import checks, streams
from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    KEPT,
    LOCAL,
    OMITTED,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SPARSE,
    TRUSTED,
    UNREAD,
    UNSENT,
    Data,
    boolean,
    integer,
    string,
)
from berm.provider.planning import Draft
from berm.provider.proofs import UniqueKey
from berm.provider.recovery import Recoverable
from berm.provider.rules import holds, loses, needs
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.local_files import configured_file_checksum, names_a_file, using_file
from berm.providers.openstack.object_storage import limits, swift
from berm.providers.openstack.rest import REGION
from berm.providers.openstack.times import check_time, in_utc, instant, spell

_META = "x-object-meta-"
_SOURCES = ("content", "source", "copy_from", "object_manifest")
_CONTENT = (*_SOURCES, "etag", "detect_content_type")
_DESCRIPTION = ("content_type", "content_disposition", "content_encoding")
_ANY = (*_CONTENT, *_DESCRIPTION, "metadata", "delete_after", "delete_at")


def _others(name: str) -> tuple[str, ...]:
    return tuple(other for other in _SOURCES if other != name)


def _http_time(text: str) -> str:
    return spell(parsedate_to_datetime(text))


def _path(op: Op) -> tuple[str, ...]:
    return (op["container_name"], *op["name"].split("/"))


def _require_source(values: Data) -> None:
    if all(values[name] is None for name in _SOURCES):
        raise failure("The object has no content", 'Set "content", "source", "copy_from" or "object_manifest".')


class StoredObject(Recoverable[Cloud]):
    """An object in a container. Set `etag` to `filemd5(source)` to upload the file again when it changes."""

    noun = "object"
    kind = swift.SWIFT
    proof = UniqueKey()
    id_form = "{container_name}/{name}"
    review = (
        loses('The object "{name}" is deleted'),
        needs("container", "container_name"),
        holds("object name", "name"),
        swift.one_at_a_time,
        names_a_file("source"),
        limits.file_fits(*_CONTENT),
        limits.name_fits("object"),
        limits.metadata_fits,
    )
    fields = {
        "region": REGION,
        "container_name": string(REQUIRED | REPLACE | LOCAL, check=swift.check_container),
        "name": string(REQUIRED | REPLACE | LOCAL, check=checks.matching(r"[^\x00]+", "at least one character")),
        "content": string(OPTIONAL | LOCAL, conflicts_with=_others("content")),
        "source": string(OPTIONAL | LOCAL, conflicts_with=_others("source")),
        "copy_from": swift.header("x-copy-from", OPTIONAL | UNREAD | TRUSTED, conflicts_with=_others("copy_from")),
        "object_manifest": swift.header(
            "x-object-manifest", DEFAULTED | OMITTED, conflicts_with=_others("object_manifest"), follows=_SOURCES
        ),
        "content_type": swift.header(
            "content-type", DEFAULTED, conflicts_with=("copy_from",), follows=("copy_from", "detect_content_type")
        ),
        **{
            name: swift.header(
                name.replace("_", "-"), DEFAULTED | OMITTED, conflicts_with=("copy_from",), follows=("copy_from",)
            )
            for name in ("content_disposition", "content_encoding")
        },
        "detect_content_type": boolean(
            OPTIONAL | SPARSE | UNREAD | TRUSTED, wire="x-detect-content-type", default=False
        ),
        "etag": swift.header("etag", DEFAULTED | UNSENT, decode=lambda tag: tag.strip('"'), follows=_CONTENT),
        "delete_after": integer(OPTIONAL | UNREAD, wire="x-delete-after", check=checks.between(0)),
        "delete_at": string(
            DEFAULTED | OMITTED,
            wire="x-delete-at",
            check=check_time,
            canonical=in_utc,
            encode=lambda text: int(instant(text).timestamp()),
            decode=lambda seconds: spell(datetime.fromtimestamp(int(seconds), UTC)),
            follows=("delete_after", *_SOURCES),
        ),
        "metadata": swift.metadata_field(_META),
        "content_length": integer(COMPUTED, wire="content-length", follows=_CONTENT),
        "last_modified": string(COMPUTED, wire="last-modified", decode=_http_time, follows=_ANY),
        # These two describe a request. They stay those of the last change, so that a refresh shows no drift.
        "date": string(COMPUTED | KEPT, decode=_http_time, follows=_ANY),
        "trans_id": string(COMPUTED | KEPT, wire="x-trans-id", follows=_ANY),
    }

    async def reconcile(self, op: Op) -> None:
        """An imported object that has the configured content is not uploaded again."""
        if op["etag"] and await _configured_checksum(op) == op["etag"]:
            op.take_configured("content", "source")
        op.take_on_trust(*self.trusted, *["delete_after"] * bool(op["delete_at"]))

    def amend(self, draft: Draft) -> None:
        if draft.prior is None or any(map(draft.changes, _CONTENT)):
            _require_source(draft.config)

    async def look(self, op: Op) -> Data | None:
        body = await swift.head(op, _path(op))
        return body and body | {"id": "/".join(_path(op))}

    async def candidates(self, op: Op) -> list[Data]:
        return list(filter(None, [await self.look(op)]))

    async def post(self, op: Op) -> Data:
        """With the checksum in the request, Swift stores nothing that was damaged on the way."""
        headers = op.create_body() | swift.metadata_changes(None, op["metadata"], _META)
        if op["source"]:
            with using_file("source"), streams.uploading(path := op.api.local_path(op["source"])) as body:
                await limits.require_room(op.api, body.size or 0)
                headers["etag"] = _agreed(op, await streams.md5_of(path))
                await swift.send(op, "PUT", _path(op), headers, body)
        else:
            content = (op["content"] or "").encode()
            if not op["copy_from"] and not op["object_manifest"]:
                headers["etag"] = _agreed(op, _md5(content))
            await swift.send(op, "PUT", _path(op), headers, content)
        return {"id": "/".join(_path(op))}

    async def complete(self, op: Op, body: Data) -> None:
        if not await self.read(op):
            raise CallError("The object is gone again: it has expired, or something else deleted it.")

    async def read(self, op: Op) -> bool:
        body = await self.look(op)
        if body is not None:
            op.absorb(body)
            swift.observe_metadata(op, body, _META)
        return body is not None

    async def update(self, op: Op) -> None:
        if op.changes(*_CONTENT):
            if not op.changes("delete_after"):
                op["delete_at"] = op["delete_at"] or op.prior["delete_at"]
            await self.post(op)
        else:
            await self._describe(op)
        await self.complete(op, {})

    async def _describe(self, op: Op) -> None:
        """A POST leaves the content alone, but drops whatever else it does not repeat."""
        headers = op.create_body()
        for unwanted in (
            "x-copy-from",
            "x-detect-content-type",
            *["x-delete-after"] * (not op.changes("delete_after")),
        ):
            headers.pop(unwanted, None)
        present = swift.metadata_form(swift.metadata_in(await self.look(op) or {}, _META))
        metadata = {_META + key: value for key, value in present.items()}
        metadata |= swift.metadata_changes(op.prior["metadata"], op["metadata"], _META)
        await swift.send(op, "POST", _path(op), headers | {key: value for key, value in metadata.items() if value})

    async def delete(self, op: Op) -> None:
        await unless_missing(swift.send(op, "DELETE", _path(op)))


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


async def _configured_checksum(op: Op) -> str | None:
    if isinstance(content := op.config["content"], str):
        return _md5(content.encode())
    return await configured_file_checksum(op, "source")


def _agreed(op: Op, checksum: str) -> str:
    given = op["etag"] if op.action == "create" or op.changes("etag") else None
    if given and given.strip('"').lower() != checksum:
        raise failure("Wrong etag", f'"etag" must be the MD5 checksum of the content, {checksum}.', path=("etag",))
    return checksum
