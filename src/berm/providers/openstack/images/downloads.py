"""Fetches an image's `image_source_url` into its `image_cache_path`."""

import bz2
import gzip
import hashlib
import lzma
import os
import sys
import zlib
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from yarl import URL

from berm.diagnostics import failure
from berm.provider import streams
from berm.provider.batching import Memo
from berm.provider.errors import CallError
from berm.provider.http import Response
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.local_files import using_file

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_UNCHANGED = 304
# By the bytes that such a file starts with.
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}


async def downloaded(op: Op) -> Path:
    """Images with one source share a download. The file has the name that the Go provider gives it."""
    key = f"{op['image_source_url']}{'true' if op['decompress'] else 'false'}"
    name = hashlib.md5(key.encode(), usedforsecurity=False).hexdigest()
    path = op.api.local_path(op["image_cache_path"]) / f"{name}.img"
    downloads = op.api.service("image").collections.setdefault(__name__, Memo())
    with using_file("image_cache_path", "Cannot keep the downloaded image"):
        await downloads.get(path, partial(_refresh, op, path))
    return path


async def _refresh(op: Op, path: Path) -> None:
    """A cached file counts only if the server vouches for its version, since a URL may serve a new one."""
    version = path.with_suffix(".version")
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    condition = {}
    if path.exists() and version.exists():
        header, _, value = version.read_text("ascii", errors="ignore").partition(": ")
        condition = {header: value} if header in ("If-None-Match", "If-Modified-Since") else {}
    with TemporaryDirectory(dir=path.parent, prefix="partial-") as scratch:
        fetched = Path(scratch, "fetched")
        response = await _get(op, condition, fetched)
        if response.status == _UNCHANGED and condition:
            return
        if response.status != 200:
            raise response.refusal("", "")
        if op["decompress"]:
            await _decompress(fetched, fetched := Path(scratch, "plain"))
        with fetched.open("rb") as file:
            os.fsync(file)
        version.unlink(missing_ok=True)
        fetched.replace(path)
    for shown, asked in (("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")):
        if (value := response.headers.get(shown, "")) and value.isascii():
            version.write_text(f"{asked}: {value}", "ascii")
            break


async def _get(op: Op, condition: dict[str, str], target: Path) -> Response:
    """The password goes only to the server that the configuration names."""
    url = first = _parse(op["image_source_url"], URL(), '"image_source_url" is not a valid URL.')
    user, password = op["image_source_username"] or url.user, op["image_source_password"] or url.password
    login = {"Authorization": "Basic " + b64encode(f"{user}:{password or ''}".encode()).decode()} if user else {}
    with target.open("wb") as file:
        for _ in range(_MOST_REDIRECTS):
            headers = {"Accept-Encoding": "identity", **condition, **(login if url.origin() == first.origin() else {})}
            response = await op.api.client.send(
                "GET", str(url.with_user(None)), headers, None, repeatable=True, receive=partial(streams.receive, file)
            )
            if response.status not in _REDIRECTS:
                return response
            url = _parse(response.headers.get("Location", ""), url, f"{response.request} redirects to no valid URL.")
    raise CallError(f"The image's URL redirects more than {_MOST_REDIRECTS} times.")


def _parse(text: str, base: URL, complaint: str) -> URL:
    """A signed URL must keep its exact spelling."""
    try:
        url = base.join(URL(text, encoded=text.isascii() and " " not in text))
        url.origin()
    except ValueError:
        raise CallError(complaint) from None
    return url


async def _decompress(source: Path, target: Path) -> None:
    with source.open("rb") as file:
        start = file.read(8)
    summary, path = "Cannot decompress the image", ("decompress",)
    opener = next((each for magic, each in _OPENERS.items() if start.startswith(magic)), None)
    if opener is None:
        raise failure(summary, "The download is not compressed with gzip, bzip2, xz or zstd.", path=path)
    try:
        with opener(source, "rb") as compressed, target.open("wb") as plain:
            await streams.copy(compressed, plain, "Decompressing")
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as problem:
        raise failure(summary, f"{problem}.", path=path) from None
