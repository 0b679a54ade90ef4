"""The s3 backend: an object for each workspace, locked by another object, an item in DynamoDB, or both."""

import posixpath
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import md5, sha256
from typing import Any
from urllib.parse import urlencode

from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError

from berm.config.module_addresses import without_secrets
from berm.diagnostics import BermError, error, failure
from berm.state.backends import Surroundings
from berm.state.backends.aws import Clients
from berm.state.backends.objects import ObjectShelf
from berm.state.backends.settings import Settings, invalid
from berm.state.holder import format_info, parse_info
from berm.state.storage import FAILED, Backend, Denied, LockInfo, Storage, overtaken

_UNMET = ("PreconditionFailed", "ConditionalRequestConflict", "ConditionalCheckFailedException")
_DIGEST_ATTEMPTS = 5


class _Refused(BermError):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(error(FAILED, detail))
        self.code = code


@contextmanager
def _calling(place: str) -> Iterator[None]:
    try:
        yield
    except ClientError as problem:
        code = problem.response.get("Error", {}).get("Code", "")
        detail = f"{place}: {problem}"
        if "Checksum" in detail or "SHA256" in code:
            detail += "\n\nA server other than Amazon's may need skip_s3_checksum = true."
        raise (Denied(detail) if code == "AccessDenied" else _Refused(code, detail)) from None
    except NoCredentialsError:
        raise invalid('There are no AWS credentials. Set AWS_ACCESS_KEY_ID and its secret, or "profile".') from None
    except ParamValidationError as problem:  # the lines after the cause may quote a body or a token
        raise invalid(f"{place}: {' '.join(str(problem).splitlines()[:2]).partition(', value:')[0]}") from None
    except (BotoCoreError, OSError, ValueError) as problem:
        raise failure(FAILED, without_secrets(f"{place}: {problem}")) from None


def connect(settings: Settings, surroundings: Surroundings) -> Backend:
    for name in ("bucket", "key"):
        if name not in settings:
            raise invalid(f'The s3 backend needs "{name}".')
    for name in ("key", "workspace_key_prefix"):
        if settings.get(name, "") != settings.get(name, "").strip("/"):
            raise invalid(f'"{name}" must not start or end with a slash.')
    with _calling("Logging in to AWS"):
        return _Bucket(settings, surroundings)


def _encryption(settings: Settings, customer_key: str) -> dict[str, Any]:
    if customer_key and "kms_key_id" in settings:
        raise invalid('"kms_key_id" and "sse_customer_key" cannot both be set.')
    if not settings.get("encrypt"):
        if settings.keys() & {"kms_key_id", "sse_customer_key"}:
            raise invalid('A key has no effect without "encrypt". Set that to true, or remove the key.')
        return {}
    if "kms_key_id" in settings:
        return {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": settings["kms_key_id"]}
    if not customer_key:
        return {"ServerSideEncryption": "AES256"}
    with suppress(ValueError):
        if len(key := b64decode(customer_key, validate=True)) == 32:
            return {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": key}
    raise invalid('"sse_customer_key" must be 32 bytes in base64.')


class _Bucket(Backend):
    def __init__(self, settings: Settings, surroundings: Surroundings) -> None:
        self.settings = settings
        self.bucket: str = settings["bucket"]
        self._prefix: str = settings.get("workspace_key_prefix", "env:")
        key = settings.get("sse_customer_key") or surroundings.environment.get("AWS_SSE_CUSTOMER_KEY", "")
        self._writing = _encryption(settings, key) | ({"ACL": settings["acl"]} if "acl" in settings else {})
        self._reading = {name: value for name, value in self._writing.items() if name.startswith("SSECustomer")}
        self._clients = Clients(settings, surroundings)
        self._s3 = self._clients.client("s3")
        endpoint = self._clients.endpoint("s3")
        self.url = f"{without_secrets(endpoint).rstrip('/') if endpoint else 's3:/'}/{self.bucket}"

    @cached_property
    def _dynamodb(self) -> Any:
        return self._clients.client("dynamodb")

    def table(self, call: str, **arguments: Any) -> Any:
        with _calling(f"The DynamoDB table {self.settings['dynamodb_table']}"):
            return getattr(self._dynamodb, call)(TableName=self.settings["dynamodb_table"], **arguments)

    def fetch(self, key: str) -> tuple[bytes, str] | None:
        """The object and its ETag."""
        try:
            with _calling(f"{self.url}/{key}"):
                reply = self._s3.get_object(Bucket=self.bucket, Key=key, **self._reading)
                return reply["Body"].read(), reply.get("ETag", "")
        except _Refused as problem:
            if problem.code != "NoSuchKey":
                raise
        return None

    def get(self, key: str) -> bytes | None:
        found = self.fetch(key)
        return found[0] if found else None

    def put(self, key: str, data: bytes, tags: str = "state_tags", **arguments: str) -> str:
        if not self.settings.get("skip_s3_checksum"):
            arguments["ChecksumSHA256"] = b64encode(sha256(data).digest()).decode()
        if self.settings.get(tags):
            arguments["Tagging"] = urlencode(self.settings[tags])
        arguments["ContentType"] = "application/gzip" if key.endswith(".gz") else "application/json"
        with _calling(f"{self.url}/{key}"):
            reply = self._s3.put_object(Bucket=self.bucket, Key=key, Body=data, **self._writing, **arguments)
        return str(reply.get("ETag", ""))

    def remove(self, key: str) -> None:
        with _calling(f"{self.url}/{key}"):
            self._s3.delete_object(Bucket=self.bucket, Key=key)

    def _storage(self, workspace: str) -> "_Object":
        key = self.settings["key"]
        named = posixpath.normpath(posixpath.join(self._prefix, workspace, key))
        return _Object(self, key if workspace == "default" else named)

    def _names(self) -> list[str]:
        prefix, names = self._prefix and f"{self._prefix}/", []
        with suppress(Denied), _calling(self.url):  # a user of the default workspace need not have the right to list
            for page in self._s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=prefix):
                parts = (item["Key"].removeprefix(prefix).partition("/") for item in page.get("Contents", ()))
                names += [name for name, _, rest in parts if rest == self.settings["key"]]
        return names

    def delete(self, workspace: str) -> None:
        self._storage(workspace).delete()


class _LockObject:
    def __init__(self, bucket: _Bucket, key: str) -> None:
        self._bucket = bucket
        self._key = f"{key}.tflock"

    def read(self) -> bytes | None:
        return self._bucket.get(self._key)

    def create(self, text: bytes) -> None:
        with suppress(Denied):  # S3 also says this of a missing key, to a user who may not list
            if self.read() is not None:  # an older server may ignore the condition
                raise _Refused(_UNMET[0], f"{self._key} exists.")
        self._bucket.put(self._key, text, "lock_tags", IfNoneMatch="*")

    def remove(self, text: bytes) -> None:
        self._bucket.remove(self._key)


class _Item:
    """One text in the DynamoDB table."""

    def __init__(self, bucket: _Bucket, id: str, field: str) -> None:
        self._table = bucket.table
        self._key = {"LockID": {"S": id}}
        self._field = field

    def read(self) -> bytes | None:
        item = self._table("get_item", Key=self._key, ConsistentRead=True).get("Item")
        return item.get(self._field, {}).get("S", "").encode() if item else None

    def put(self, text: bytes, **arguments: str) -> None:
        self._table("put_item", Item=self._key | {self._field: {"S": text.decode()}}, **arguments)

    def create(self, text: bytes) -> None:
        self.put(text, ConditionExpression="attribute_not_exists(LockID)")

    def remove(self, text: bytes | None = None) -> None:
        condition = text and {
            "ConditionExpression": f"{self._field} = :text",
            "ExpressionAttributeValues": {":text": {"S": text.decode()}},
        }
        self._table("delete_item", Key=self._key, **(condition or {}))


def _md5(document: bytes) -> bytes:
    return md5(document, usedforsecurity=False).hexdigest().encode()


class _Object(Storage):
    def __init__(self, bucket: _Bucket, key: str) -> None:
        self.name = f"{bucket.url}/{key}"
        self.shelf = ObjectShelf(f"{key}.berm/", bucket.get, bucket.put, bucket.remove)
        self._bucket, self._key, self._path = bucket, key, f"{bucket.bucket}/{key}"
        self._locks: list[_LockObject | _Item] = [_LockObject(bucket, key)] * bucket.settings.get("use_lockfile", False)
        self._digest = None
        if "dynamodb_table" in bucket.settings:
            self._locks.append(_Item(bucket, self._path, "Info"))
            self._digest = _Item(bucket, f"{self._path}-md5", "Digest")
        self.lockable = bool(self._locks)
        self._known: tuple[bytes, str] | None = None

    def read(self) -> bytes:
        for attempt in range(_DIGEST_ATTEMPTS):
            time.sleep(attempt * 0.2)
            self._known = self._bucket.fetch(self._key)
            document = self._known[0] if self._known else b""
            if not self._digest or self._digest.read() in (None, b"", _md5(document)):
                return document
        raise failure(
            "The state does not match its digest",
            f"{self.name} is not what was last written, according to DynamoDB. Try again in a minute. If the object is "
            f'right, set "Digest" to {_md5(document).decode()} in the item {self._path}-md5, or delete that item.',
        )

    def write(self, document: bytes) -> None:
        if self._digest:  # no digest is harmless after a crash, and a stale one stops every tool
            with suppress(Denied):
                self._digest.remove()
        condition = {"IfMatch": self._known[1]} if self._known else {"IfNoneMatch": "*"}
        try:
            tag = self._bucket.put(self._key, document, **condition)
        except _Refused as problem:
            if problem.code not in (*_UNMET, "NoSuchKey", "NotImplemented", "InvalidArgument", "InvalidRequest"):
                raise
            # Some servers refuse a condition that holds, and a repeated request fails on its own first attempt.
            if self._bucket.get(self._key) not in (document, self._known and self._known[0]):
                raise overtaken(self.name) from None
            tag = self._bucket.put(self._key, document)
        self._known = document, tag
        if self._digest:
            self._digest.put(_md5(document))

    def delete(self) -> None:
        if self._digest:
            self._digest.remove()
        self._bucket.remove(self._key)

    def lock(self, info: LockInfo) -> LockInfo | None:
        text = format_info(info | {"Path": self._path})
        for position, lock in enumerate(self._locks):
            try:
                lock.create(text)
            except BermError as problem:
                taken = isinstance(problem, _Refused) and problem.code in _UNMET
                if taken and (other := lock.read()) == text:  # an attempt whose reply was lost
                    continue
                for held in self._locks[:position]:
                    held.remove(text)
                if not taken:
                    raise
                return parse_info(other or b"")
        return None

    def holds(self, id: str) -> bool:
        return all(parse_info(lock.read() or b"").get("ID") == id for lock in self._locks)

    def unlock(self, id: str) -> bool:
        released = False
        for lock in reversed(self._locks):
            if (text := lock.read()) and parse_info(text).get("ID") == id:
                lock.remove(text)
                released = True
        return released
