"""What counts as a change, and what as a replacement."""

import pytest

from berm.provider.fields import (
    DEFAULTED,
    OPTIONAL,
    REPLACE,
    block_list,
    block_set,
    boolean,
    integer,
    string,
    string_list,
    string_map,
    string_set,
)
from berm.provider.planning import Draft
from berm.values import UNKNOWN

FIXED = OPTIONAL | REPLACE
MEMBERS = {"a": string(FIXED), "b": string(DEFAULTED)}


def block(a, b=None):
    return {"a": a, "b": b}


@pytest.mark.parametrize(
    ("field", "prior", "config", "expected"),
    [
        (string(FIXED), "", None, "same"),
        (string(FIXED), None, "", "same"),
        (string(FIXED), "a", None, "replace"),
        (string(FIXED), "a", UNKNOWN, "replace"),
        (string(DEFAULTED | REPLACE), "a", "", "same"),
        (string(canonical=str.lower), "a", "A", "same"),
        (string(FIXED, stored=str.upper), "A", "a", "same"),
        (integer(FIXED), 0, None, "same"),
        (boolean(default=True), True, None, "same"),
        (boolean(default=True), False, None, "update"),
        (boolean(DEFAULTED), True, False, "update"),
        (string_set(), ["a", "b"], ["b", "a"], "same"),
        (string_list(), ["a", "b"], ["b", "a"], "update"),
        (string_map(FIXED), None, {"a": None}, "same"),
        (string_map(), {"a": ""}, {}, "update"),
        (block_set(fields=MEMBERS), [block("1", "x"), block("2", "y")], [block("2"), block("1")], "same"),
        (block_list(fields=MEMBERS), [block("1", "x"), block("2", "y")], [block("2"), block("1")], "replace"),
        (block_list(fields=MEMBERS), [block("1", "x")], [block("1", "y")], "update"),
        (block_list(fields=MEMBERS), [block("1", "x")], [], "replace"),
        (block_list(DEFAULTED, fields=MEMBERS), [block("1", "x")], [], "same"),
    ],
)
def test_outcome(field, prior, config, expected):
    draft = Draft({"it": field}, {"it": prior}, {"it": config}, {}, {})
    assert ("replace" if draft.replacing else "update" if draft.changes("it") else "same") == expected


def test_a_large_set_is_not_compared_pair_by_pair():
    looks = []
    members = {"a": string(canonical=lambda text: looks.append(text) or text.lower()), "b": string(DEFAULTED)}
    prior = [block(f"n{index}", "x") for index in range(200)]
    config = [block(f"N{index}") for index in reversed(range(200))]
    draft = Draft({"it": block_set(fields=members)}, {"it": prior}, {"it": config}, {}, {})
    assert not draft.changes("it") and len(looks) < 20 * len(prior)


def test_a_follower_is_unknown_unless_it_is_set():
    fields = {"id": string(DEFAULTED, follows=("name",)), "name": string(DEFAULTED)}
    prior = {"id": "1", "name": "a"}
    assert Draft(fields, prior, {"id": None, "name": "b"}, {}, {}).planned["id"] is UNKNOWN
    assert Draft(fields, prior, {"id": "1", "name": "b"}, {}, {}).planned["id"] == "1"
