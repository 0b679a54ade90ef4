"""Gets an image's data into Glance."""

from pathlib import Path

from berm.diagnostics import warning
from berm.provider import streams
from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data
from berm.provider.http import Body
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.faults import is_conflict
from berm.providers.openstack.kinds import IMAGES
from berm.providers.openstack.local_files import using_file
from berm.providers.openstack.rest import wait_for

_IMPORT_TASK = "os_glance_import_task"
_ON_ITS_WAY = ("queued", "saving", "uploading", "importing")


def _argument(op: Op) -> str:
    return "local_file_path" if op["local_file_path"] else "image_cache_path"


async def source_file(op: Op) -> Path | None:
    """None if the data does not pass through this machine."""
    if op["local_file_path"]:
        with using_file("local_file_path"):
            streams.readable_size(path := op.api.local_path(op["local_file_path"]))
        return path
    if op["web_download"] or op.api.confined:
        return None
    from berm.providers.openstack.images.downloads import downloaded

    return await downloaded(op)


async def fill(op: Op, image: Data) -> Data:
    """Gives the image once it is active. An earlier run may have done any part of this."""
    path, empty = await source_file(op), image.get("status") == "queued"
    if path is not None:
        with using_file(_argument(op)):
            return await _upload(op, path, empty)
    if op.api.confined:
        detail = "The sandbox reaches no other host, so the image holds a placeholder."
        op.warnings.append(warning("The image was not downloaded", detail, path=("image_source_url",)))
        if empty:
            await _put(op, bytes(1024))
    elif empty and _IMPORT_TASK not in image:
        method = {"name": "web-download", "uri": op["image_source_url"]}
        await op.api[IMAGES].write("POST", op["id"], "import", body={"method": method})
    return await _active(op)


async def _put(op: Op, data: Body) -> None:
    headers = {"Content-Type": "application/octet-stream", "Accept": "application/json"}
    try:
        await op.api.service("image").send("PUT", (IMAGES.path, op["id"], "file"), headers, data)
    except Refusal as refusal:
        # An attempt whose reply was lost may have got through.
        if not is_conflict(refusal) or (await op.api[IMAGES].fetch(op["id"]) or {}).get("status") == "queued":
            raise


async def _upload(op: Op, path: Path, empty: bool) -> Data:
    if empty:
        with streams.uploading(path) as body:
            await _put(op, body)
    image = await _active(op, sent=True)
    if op["verify_checksum"] is not False and image.get("checksum") != (ours := await streams.md5_of(path)):
        raise CallError(
            f"Glance has data with the MD5 checksum {image.get('checksum')}, and the file's is {ours}. "
            'If the cloud converts images or keeps no MD5 checksums, set "verify_checksum" to false.'
        )
    return image


async def _active(op: Op, *, sent: bool = False) -> Data:
    """Glance puts an image whose data failed back in status queued, which is also where it starts."""
    started = sent

    def pending(image: Data) -> str | None:
        nonlocal started
        status = image.get("status")
        if status == "active":
            return None
        idle = status == "queued" and _IMPORT_TASK not in image
        if status not in _ON_ITS_WAY or (idle and started) or image.get("os_glance_failed_import"):
            advice = ' Check that the cloud can reach "image_source_url".' * bool(op["web_download"])
            raise CallError(f"Glance gave up on the image's data, and left it in status {status}.{advice}")
        started |= not idle
        return f"The image is still in status {status}."

    return await wait_for(op, IMAGES, op["id"], pending)
