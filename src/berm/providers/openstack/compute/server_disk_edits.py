"""What a change to a server's block devices asks of its volumes, and what stands in the way."""

from collections.abc import Iterator
from math import inf

from berm.diagnostics import Diagnostic, error
from berm.provider.comparison import is_known
from berm.provider.fields import Data
from berm.providers.openstack.block_storage.volume_actions import MULTIATTACH, ONLINE_RESIZE
from berm.providers.openstack.cloud import Cloud
from berm.providers.openstack.compute.server_disk_plans import pair_disks
from berm.providers.openstack.compute.server_disks import (
    ADJUSTABLE,
    attached_volumes,
    is_volume,
    locate,
    size_of,
    spell_volume,
)
from berm.providers.openstack.compute.server_pairing import spell_blocks
from berm.providers.openstack.service import Version
from berm.values import Path

ATTACH_TO_DELETE = (2, 79)
CHANGE_DELETION = (2, 85)

_DELETION = "delete_on_termination"
_OR_REPLACE = "To start over with a new server and new disks instead, use -replace."


def version_to_attach(device: Data) -> Version | None:
    return ATTACH_TO_DELETE if device[_DELETION] is True else MULTIATTACH if device["multiattach"] is True else None


class DiskEdits:
    def __init__(self, server: Data, old: list[Data], new: list[Data], volumes: list[Data], notes: Data) -> None:
        self.pairing = pair_disks(old, new)
        self.ids = locate(server, old, volumes, notes)
        self._attached = {volume["id"]: volume for volume in volumes}
        self.leaving = [index for index in self.pairing.leaving if is_volume(old[index])]
        self.arriving = [index for index in self.pairing.arriving if is_volume(new[index])]

    @classmethod
    async def of(cls, cloud: Cloud, server: Data, old: list[Data], new: list[Data], notes: Data) -> "DiskEdits":
        return cls(server, old, new, await attached_volumes(cloud, server), notes)

    def volume(self, old_index: int) -> Data | None:
        return self._attached.get(self.ids[old_index])

    def edited(self, index: int) -> list[str]:
        """The arguments of a kept block that ask for something new. Without a size or type, a volume keeps its own."""
        old, new = self.pairing.old[self.pairing.origins[index]], self.pairing.new[index]
        given = (name for name in ADJUSTABLE if is_known(new[name]) and (new[name] or name == _DELETION))
        return [name for name in given if (old[name] or None) != (new[name] or None)] if is_volume(new) else []

    @property
    def touches_volumes(self) -> bool:
        return bool(self.leaving or self.arriving) or any(map(self.edited, self.pairing.origins))

    async def obstacles(self, cloud: Cloud) -> list[Diagnostic]:
        found = list(self._refusals())
        for service, version, what, path in () if found else self._demands():
            if shortfall := await cloud.service(service).shortfall(version):
                found.append(error(f"The cloud is too old to {what}", f"{shortfall} {_OR_REPLACE}", path=path))
        return found

    def _refusals(self) -> Iterator[Diagnostic]:
        pairing = self.pairing
        if pairing.ambiguous and is_known(pairing.new):
            detail = (
                f"The new blocks do not show what becomes of {spell_blocks('block_device', sorted(pairing.ambiguous))} "
                "of the state, since several disks have the same source. Change, add or remove one disk at a time. "
                "To remove one of two equal disks, first make it differ, such as in size, and apply that."
            )
            yield error("Cannot tell the server's disks apart", detail, path=("block_device",))
        for before in self.leaving:
            if self.ids[before] is None and is_known(pairing.new):
                yield self._not_found(before, ("block_device",))
        for index, before in pairing.origins.items():
            edited, volume, size = self.edited(index), self.volume(before), pairing.new[index]["volume_size"]
            if edited and volume is None:
                yield self._not_found(before, ("block_device", index, edited[0]))
            # A size that is too small already, since the volume was grown by other means, may still rise.
            elif (
                volume
                and "volume_size" in edited
                and size < min(size_of(volume), pairing.old[before]["volume_size"] or inf)
            ):
                detail = (
                    f"Cinder can only grow the volume {spell_volume(volume)}. "
                    f'To keep it and its data, set "volume_size" to {size_of(volume)}. {_OR_REPLACE}'
                )
                yield error("A volume cannot shrink", detail, path=("block_device", index, "volume_size"))

    def _not_found(self, old_index: int, path: Path) -> Diagnostic:
        doubt = "berm cannot tell which attached volume" if self.ids[old_index] is None else "No attached volume"
        detail = f"{doubt} is the one that the state has as block_device[{old_index}]. {_OR_REPLACE}"
        return error("Cannot find the disk's volume", detail, path=path)

    def _demands(self) -> Iterator[tuple[str, Version, str, Path]]:
        """The API versions that the change needs, each with what for and where."""
        new = self.pairing.new
        for index in self.arriving:
            if version := version_to_attach(new[index]):
                name = _DELETION if version == ATTACH_TO_DELETE else "multiattach"
                yield "compute", version, f'attach a volume with "{name}"', ("block_device", index, name)
        for index, before in self.pairing.origins.items():
            edited, volume = self.edited(index), self.volume(before) or {}
            if "volume_size" in edited and new[index]["volume_size"] > size_of(volume):
                yield "block-storage", ONLINE_RESIZE, "grow an attached volume", ("block_device", index, "volume_size")
            if _DELETION in edited and new[index][_DELETION] != volume.get(_DELETION):
                yield "compute", CHANGE_DELETION, f'change "{_DELETION}"', ("block_device", index, _DELETION)
