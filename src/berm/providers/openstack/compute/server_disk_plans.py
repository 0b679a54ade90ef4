"""Plans a change to a server's block devices.

Most blocks name no volume, so they are told apart by what they are made from, and then by size and settings.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import combinations

from berm.provider.comparison import is_known
from berm.provider.fields import Data
from berm.provider.planning import Draft
from berm.providers.openstack.compute.server_disks import (
    ADJUSTABLE,
    BOOT_ONLY,
    is_local_image,
    is_root,
    is_volume,
    origin,
)
from berm.providers.openstack.compute.server_pairing import Pairing
from berm.values import Path


def pair_disks(old: list[Data], new: list[Data]) -> Pairing:
    groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, devices in enumerate((old, new)):
        for index, device in enumerate(devices):
            groups[origin(device)][side].append(index)
    pairing = Pairing(old, new)
    for before, after in groups.values():
        old_specs, new_specs = [_spec(old[index]) for index in before], [_spec(new[index]) for index in after]
        found = _pair_unchanged(old_specs, new_specs)
        if len(before) == len(after) != len(found):
            found = dict(enumerate(range(len(before))))
            clear = _only_reading(old_specs, new_specs)
        else:
            dropped = [spec for index, spec in enumerate(old_specs) if index not in found.values()]
            clear = not dropped or (len(found) == len(after) and not any(spec in new_specs for spec in dropped))
        if clear:
            pairing.origins |= {after[new_index]: before[old_index] for new_index, old_index in found.items()}
        else:
            pairing.ambiguous += before
    return pairing


def _spec(device: Data) -> Data:
    return {name: device[name] or None for name in (*ADJUSTABLE, *BOOT_ONLY)}


def _pair_unchanged(old: list[Data], new: list[Data]) -> dict[int, int]:
    unclaimed, found = list(range(len(old))), {}
    for index, spec in enumerate(new):
        if (match := next((each for each in unclaimed if old[each] == spec), None)) is not None:
            unclaimed.remove(match)
            found[index] = match
    return found


def _only_reading(old: list[Data], new: list[Data]) -> bool:
    """Whether each block was edited where it stands, and no other story explains the new ones as well."""
    edited = [(before, after) for before, after in zip(old, new, strict=True) if before != after]
    for (old_a, new_a), (old_b, new_b) in combinations(edited, 2):
        if new_a == old_b or new_b == old_a:
            return False  # one disk may have moved up, unchanged
        crossed = _distance(old_a, new_b) + _distance(old_b, new_a)
        if old_a != old_b and new_a != new_b and crossed <= _distance(old_a, new_a) + _distance(old_b, new_b) < _NEVER:
            return False
    return True


_NEVER = 100


def _distance(old: Data, new: Data) -> int:
    size = new["volume_size"]
    if isinstance(size, int) and size < (old["volume_size"] or 0):
        return _NEVER
    return sum(old[name] != new[name] for name in old)


def plan_disks(draft: Draft) -> None:
    """Only another root disk, a change to a local disk, or a setting that Nova takes only at boot replaces a server."""
    assert draft.prior
    old, new = draft.prior["block_device"] or [], draft.planned["block_device"]
    if not isinstance(new, list):
        draft.forced.append(("block_device",))
    elif new != old:
        draft.forced += dict.fromkeys(_replacing(pair_disks(old, new), draft.prior["image_id"]))


def _replacing(pairing: Pairing, image: str) -> Iterator[Path]:
    old, new = pairing.old, pairing.new

    def path(index: int, *names: str) -> Path:
        """The engine goes by position, so an argument is named only if it differs at that position."""
        there = old[index] if index < len(old) else {}
        name = next((each for each in names if (there.get(each) or None) != (new[index][each] or None)), None)
        return ("block_device", index, name) if name else ("block_device",)

    for index, device in enumerate(new):
        if unknown := [
            name for name in ("source_type", "destination_type", "boot_index") if not is_known(device[name])
        ]:
            yield path(index, *unknown)
            return
    for index, before in pairing.origins.items():
        fixed = BOOT_ONLY if is_volume(new[index]) else (*BOOT_ONLY, "volume_size")
        for name in fixed:
            if _spec(old[before])[name] != _spec(new[index])[name]:
                yield path(index, name)
    for index in pairing.arriving:
        device = new[index]
        if is_local_image(device) and device["uuid"] == image:
            continue  # it spells out the root disk that the server has
        if is_root(device) or not is_volume(device):
            yield path(index, "uuid", "source_type", "destination_type", "boot_index")
    has_root, has_local = any(map(is_root, new)), any(not is_volume(new[index]) for index in pairing.arriving)
    for device in (old[index] for index in (*pairing.leaving, *pairing.ambiguous)):
        if is_local_image(device):
            continue  # without its block, the root disk is the server's image, as before
        if not has_root if is_root(device) else not (is_volume(device) or (has_local and not is_known(new))):
            yield ("block_device",)
