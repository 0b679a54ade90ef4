"""The same raw requests get the same replies from the sandbox and from a real OpenStack."""

import json
import re
from pathlib import Path

import pytest

from tests.support.clouds import differences
from tests.support.scenarios import expectations, play

SCENARIOS = pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent / "scenarios").glob("*.txt")), ids=lambda path: path.stem
)
NOT_COMPARED = (
    "revision_number",  # Neutron's reply to a change may hold the one before it
    "is_default",  # which Neutron leaves out of some replies
    "standard_attr_id",  # a database's row number
    "l2_adjacency|ip_allocation",  # from the segments extension, which is not served
    "identity",  # an empty object in one of Keystone's errors
    "router_route|rbac_policy|trunk",  # quotas of what is not served
    "(volumes|gigabytes|snapshots)_(?!__DEFAULT__).*",  # quotas of the volume types that other tests make
)
# For these steps, the service reads the object again after it has started the change, which by then may be done.
UNDER_WAY = {
    "(POST|PUT) load-balancer/": ("provisioning_status", "operating_status", "updated_at"),
    '{"rebuild": ': ("status", "OS-EXT-STS:task_state"),
}


def ignored_after(line):
    return (*NOT_COMPARED, *(name for step, names in UNDER_WAY.items() if re.search(step, line) for name in names))


def comparable(value, ignored=NOT_COMPARED, name=""):
    """Lists and query parameters lose their order, which hangs on random IDs."""
    if isinstance(value, dict):
        ignored = (*ignored, "status") if name == "floatingip" else ignored  # the lab has no agent to set it
        pattern = "|".join(ignored)
        return {key: comparable(item, ignored, key) for key, item in value.items() if not re.fullmatch(pattern, key)}
    if isinstance(value, list):
        items = (comparable(item, ignored) for item in value)
        return sorted(items, key=lambda item: json.dumps(item, sort_keys=True))
    return sorted(re.split("[?&]", value)) if name == "href" else value


def on_sandbox(path, start):
    sandbox = start()
    return play(path.read_text(), {user: sandbox.environment(user) for user in ("demo", "admin")})


@SCENARIOS
def test_the_sandbox_answers_as_written(path, start):
    replies = on_sandbox(path, start)
    for (line, status, body), (expected_status, expected) in zip(replies, expectations(path.read_text()), strict=True):
        assert status == expected_status, (line, body)
        assert expected is None or differences(comparable(expected), comparable(body)) == [], line


@SCENARIOS
def test_the_lab_gives_the_same_replies_in_full(path, start, lab):
    for (line, *real), (_, *own) in zip(play(path.read_text(), lab), on_sandbox(path, start), strict=True):
        ignored = ignored_after(line)
        assert comparable(own, ignored) == comparable(real, ignored), line
