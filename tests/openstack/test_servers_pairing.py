"""Which disk each block stands for, and which changes replace a server."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from berm.provider.planning import Draft
from berm.providers.openstack.compute.server_disk_plans import pair_disks, plan_disks
from berm.providers.openstack.compute.server_disks import BLOCK_DEVICE
from berm.providers.openstack.compute.server_fields import FIELDS
from berm.values import UNKNOWN
from tests.support.servers import blank, root


def whole(devices):
    return [dict.fromkeys(BLOCK_DEVICE) | device for device in devices]


@pytest.mark.parametrize(
    ("old", "new", "origins"),
    [
        ([10, 20], [20], {0: 1}),
        ([10, 20], [20, 10], {0: 1, 1: 0}),
        ([10, 20], [15, 25], {0: 0, 1: 1}),
        ([10, 20], [20, 20], {0: 0, 1: 1}),
        ([10, 10], [10, 20], {0: 0, 1: 1}),
        ([10], [20, 10], {1: 0}),
        ([10, 10], [], {}),
        ([10, 10], [10], None),
        ([10, 20], [15], None),
        ([10, 20], [20, 30], None),
        ([10, 20], [25, 30], None),
        ([10], [15, 20], None),
    ],
)
def test_blank_disks(old, new, origins):
    pairing = pair_disks(whole(map(blank, old)), whole(map(blank, new)))
    assert (None if pairing.ambiguous else pairing.origins) == origins


@given(st.lists(st.integers(1, 9), unique=True), st.randoms())
def test_removing_and_reordering_touch_no_other_disk(sizes, random):
    kept = random.sample(sizes, random.randint(0, len(sizes)))
    pairing = pair_disks(whole(map(blank, sizes)), whole(map(blank, kept)))
    assert [sizes[pairing.origins[index]] for index in range(len(kept))] == kept


LOCAL_ROOT = root(None, uuid="image", destination_type="local")
SWAP = blank(1, destination_type="local", guest_format="swap")


@pytest.mark.parametrize(
    ("old", "new", "paths"),
    [
        ([root(1)], [blank(1), root(2, volume_type="fast")], []),
        ([root(1)], [root(UNKNOWN), blank(None, source_type="volume", uuid=UNKNOWN)], []),
        ([], [LOCAL_ROOT, blank(1)], []),
        ([LOCAL_ROOT, blank(1)], [], []),
        ([root(1)], [root(2, uuid=UNKNOWN)], [(0, "uuid")]),
        ([root(1)], [root(1, uuid="other")], [(0, "uuid")]),
        ([root(1)], [root(1, disk_bus="scsi")], [(0, "disk_bus")]),
        ([root(1)], [], [()]),
        ([], [root(1)], [(0, "uuid")]),
        ([LOCAL_ROOT, SWAP], [LOCAL_ROOT], [()]),
        ([LOCAL_ROOT, SWAP], [LOCAL_ROOT, SWAP | {"volume_size": 2}], [(1, "volume_size")]),
    ],
)
def test_what_replaces_a_server(old, new, paths):
    fields = {name: FIELDS[name] for name in ("block_device", "image_id")}
    draft = Draft(
        fields,
        {"block_device": whole(old), "image_id": "image"},
        {"block_device": whole(new), "image_id": None},
        {},
        {},
    )
    plan_disks(draft)
    assert draft.replacing == [("block_device", *path) for path in paths]
