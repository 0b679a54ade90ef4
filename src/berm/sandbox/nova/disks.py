"""What a server boots from: its image and its block device mappings."""

from ..api import Call, Context, truthy
from ..cinder import common as cinder
from ..cinder import types
from ..cinder.volumes import GIGABYTE, make
from ..errors import ApiError
from ..glance import images
from ..store import Json
from ..tables import SNAPSHOTS, VOLUMES
from ..validation import BOOLEAN, NAME, OPTIONAL_TEXT, TEXT, integer, record, since
from .views import attachments_of
from .volumes import ROOT_DEVICE, check_attachable, connect, device_name, reserve


def mapping_schema(call: Call) -> Json:
    return record(
        {
            "source_type": {"type": "string", "enum": ["volume", "image", "snapshot", "blank"]},
            "destination_type": {"type": "string", "enum": ["local", "volume"]},
            "boot_index": {"type": ["integer", "string", "null"], "pattern": "^-?[0-9]{1,9}$"},
            "volume_size": integer(1),
            "delete_on_termination": BOOLEAN,
            "no_device": {},
            **dict.fromkeys(("uuid", "device_name"), NAME),
            **dict.fromkeys(("guest_format", "device_type", "disk_bus"), TEXT),
            **since(call, 42, tag=NAME),
            **since(call, 67, volume_type=OPTIONAL_TEXT),
        }
    )


def _invalid(reason: str) -> ApiError:
    return ApiError(400, f"Block Device Mapping is Invalid: {reason}")


def usable_image(context: Context, id: str, missing: str = "Can not find requested image") -> Json:
    if not (image := images.visible(context, id)):
        raise ApiError(400, missing)
    if image["status"] != "active":
        raise ApiError(400, f"Image {id} is not active.")
    return image


def check_fit(flavor: Json, image: Json, *, on_volume: bool) -> None:
    """`image` needs `min_ram`, `min_disk` and `size`."""
    if flavor["ram"] < image["min_ram"]:
        raise ApiError(400, "Flavor's memory is too small for requested image.")
    if on_volume or not (disk := flavor["disk"] * GIGABYTE):
        return
    if image["size"] > disk:
        message = f"Flavor's disk is too small for requested image. Flavor disk is {disk} bytes, image is"
        raise ApiError(400, f"{message} {image['size']} bytes.")
    if image["min_disk"] > flavor["disk"]:
        raise ApiError(
            400,
            "Flavor's disk is smaller than the minimum size specified in image metadata. "
            f"Flavor disk is {disk} bytes, minimum size is {image['min_disk'] * GIGABYTE} bytes.",
        )


def _normalised(given: Json, image_id: str) -> Json:
    if "source_type" not in given:
        raise _invalid("Invalid source_type field.")
    source, index = given["source_type"], int(-1 if given.get("boot_index") is None else given["boot_index"])
    disk = {"destination_type": "local" if source == "blank" else "volume"} | given
    disk |= {"boot_index": index, "volume_size": int(given.get("volume_size", 0))}
    if source != "blank" and "uuid" not in disk:
        raise _invalid("Missing device UUID.")
    if source == "blank" and disk.get("uuid"):
        raise _invalid("Invalid device UUID.")
    is_root_image = (source, index, disk.get("uuid")) == ("image", 0, image_id)
    if disk["destination_type"] == "local" and source != "blank" and not is_root_image:
        raise _invalid("Mapping image to local is not supported.")
    if disk.get("volume_type") and (disk["destination_type"] == "local" or source == "volume"):
        which = "destination_type=local" if disk["destination_type"] == "local" else "existing volume"
        raise _invalid(f"Specifying a volume_type with {which} is not supported.")
    return disk


def _check_volume_source(call: Call, disk: Json, flavor: Json) -> None:
    source, id, is_root = disk["source_type"], disk.get("uuid", ""), disk["boot_index"] == 0
    if source == "volume":
        if not ((volume := call.store.get(VOLUMES, id)) and call.caller.owns(volume)):
            raise _invalid(f"failed to get volume {id}.")
        if is_root and not volume["bootable"]:
            raise ApiError(400, f"Block Device {id} is not bootable.")
        check_attachable(call, volume, "")
    elif source == "snapshot":
        if not ((snapshot := call.store.get(SNAPSHOTS, id)) and call.caller.owns(snapshot)):
            raise (
                ApiError(400, f"Snapshot {id} could not be found.")
                if is_root
                else _invalid(f"failed to get snapshot {id}.")
            )
    elif source == "image":
        image = usable_image(call, id, f"Block Device Mapping is Invalid: failed to get image {id}.")
        if not disk["volume_size"]:
            raise ApiError(400, "Images with destination_type 'volume' need to have a non-zero size specified")
        if is_root:
            check_fit(flavor, image, on_volume=True)
        if is_root and image["min_disk"] > disk["volume_size"]:
            raise ApiError(
                400,
                "Volume is smaller than the minimum size specified in image metadata. Volume size is "
                f"{disk['volume_size'] * GIGABYTE} bytes, minimum size is {image['min_disk'] * GIGABYTE} bytes.",
            )
    elif not disk["volume_size"]:
        raise ApiError(400, "Blank volumes (source: 'blank', dest: 'volume') need to have non-zero size")
    if disk.get("volume_type"):
        try:
            types.resolve(call, disk["volume_type"])
        except ApiError:
            raise ApiError(400, f"Volume type {disk['volume_type']} could not be found.") from None


def _check_local_disks(disks: list[Json], flavor: Json) -> None:
    blank = [disk for disk in disks if (disk["source_type"], disk["destination_type"]) == ("blank", "local")]
    swaps = [disk["volume_size"] for disk in blank if disk.get("guest_format") == "swap"]
    others = [disk["volume_size"] or flavor["ephemeral"] for disk in blank if disk.get("guest_format") != "swap"]
    if sum(others) > flavor["ephemeral"]:
        raise ApiError(
            400,
            "Ephemeral disks requested are larger than the instance type allows. If no size is given in one block "
            "device mapping, flavor ephemeral size will be used.",
        )
    if len(swaps) > 1:
        raise ApiError(400, "More than one swap drive requested.")
    if sum(swaps) > flavor["swap"]:
        raise ApiError(400, "Swap drive requested is larger than instance type allows.")


def plan(call: Call, mappings: list[Json], image_id: str, flavor: Json) -> list[Json]:
    """Every disk of a new server, checked and with its `device`. The root disk is first."""
    disks = [_normalised(given, image_id) for given in mappings if not truthy(given.get("no_device"))]
    if image_id and not mappings:
        disks.append(
            _normalised(
                {"source_type": "image", "destination_type": "local", "boot_index": 0, "uuid": image_id}, image_id
            )
        )
    indexes = sorted(disk["boot_index"] for disk in disks if disk["boot_index"] >= 0)
    if indexes != list(range(max(len(indexes), 1))):
        raise _invalid("Boot sequence for the instance and image/block device mapping combination is not valid.")
    disks.sort(key=lambda disk: (disk["boot_index"] != 0, "device_name" not in disk))
    _check_local_disks(disks, flavor)
    taken: list[str] = []
    for disk in disks:
        if disk["destination_type"] == "volume":
            _check_volume_source(call, disk, flavor)
        disk["device"] = device_name(disk.get("device_name"), taken) if taken else ROOT_DEVICE
        taken.append(disk["device"])
    return disks


def reserve_existing(call: Call, server: Json, disks: list[Json]) -> None:
    for disk in disks:
        if disk["source_type"] == "volume":
            volume = cinder.fetch(call, VOLUMES, disk["uuid"])
            check_attachable(call, volume, server["id"])
            reserve(call, server, volume, disk["device"], disk)


def build(context: Context, server: Json, disks: list[Json]) -> None:
    """Make the volumes that do not exist yet, and connect them all."""
    for disk in disks:
        if disk["destination_type"] == "volume" and disk["source_type"] != "volume":
            source = {"image": "imageRef", "snapshot": "snapshot_id"}.get(disk["source_type"])
            given = {"size": disk["volume_size"], "volume_type": disk.get("volume_type"), "description": ""}
            given |= {"name": "", source: disk["uuid"]} if source else {"name": f"{server['id']}-blank-vol"}
            reserve(context, server, make(context, given), disk["device"], disk)
    for attachment in attachments_of(context, server):
        connect(context, attachment["id"])
