import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from berm.engine.plan import OutputChange
from berm.values import DYNAMIC, NULL, SENSITIVE, UNKNOWN, Object, Tuple, mark
from berm.views.diff.compare import compare
from berm.views.diff.writer import Writer
from berm.views.plan_text import format_plan
from berm.views.style import Style
from tests.support.plans import plan_from_json

PLAIN = Style(color=False)
DIFFS = yaml.safe_load((Path(__file__).parent / "diffs.yaml").read_text())
SERVER = {"attributes": {"id": {"type": "string"}, "size": {"type": "number"}, "labels": {"type": ["map", "string"]}}}


def plan_of(change, schema):
    return plan_from_json([{"address": "thing.a", "change": change}], {"thing": schema})


def shown(before, after):
    return Writer(PLAIN, show_sensitive=False).write(compare(before, after, DYNAMIC))


@pytest.mark.parametrize("name", DIFFS)
def test_diff(name):
    case = DIFFS[name]
    text = format_plan(plan_of(case["change"], case["schema"]), PLAIN)
    body = text.partition('resource "thing" "a" ')[2].partition("\nPlan:")[0]
    assert re.sub("(?m)^  ", "", body) == case["text"]


def drifted(after, relevant):
    before = {"id": "i", "size": 1, "labels": {"a": "1", "b": "1"}}
    plan = plan_of({"actions": ["update" if after else "delete"], "before": before, "after": after}, SERVER)
    plan.drift, plan.changes = plan.changes, []
    plan.relevant = [(plan.drift[0].slot.address, path) for path in relevant]
    plan.outputs = {"a": OutputChange("create", NULL, 1)}
    return plan


def test_drift_shows_only_what_the_plan_depends_on():
    after = {"id": "i", "size": 2, "labels": {"a": "2", "b": "2"}}
    text = format_plan(drifted(after, [("labels", "a")]), PLAIN)
    assert text.startswith("\nNote: Objects have changed outside of berm\n")
    assert (
        "  # thing.a has changed\n"
        '  ~ resource "thing" "a" {\n'
        '        id     = "i"\n'
        "      ~ labels = {\n"
        '          ~ "a" = "1" -> "2"\n'
        "            # (1 unchanged element hidden)\n"
        "        }\n"
        "        # (1 unchanged attribute hidden)\n"
        "    }\n"
    ) in text
    assert "~ size   = 1 -> 2" in format_plan(drifted(after, [()]), PLAIN)
    for relevant in ([], [("id",)]):
        assert "outside of berm" not in format_plan(drifted(after, relevant), PLAIN)


def test_drift_is_hidden_when_nothing_is_planned_unless_the_plan_only_refreshes():
    plan = drifted(None, [("id",)])
    assert '# thing.a has been deleted\n  - resource "thing" "a" {\n      - id     = "i" -> null\n' in (
        format_plan(plan, PLAIN)
    )
    plan.outputs = {}
    assert format_plan(plan, PLAIN).startswith("\nNo changes.")
    plan.options = structs.replace(plan.options, mode="refresh-only")
    text = format_plan(plan, PLAIN)
    assert "- size   = 1 -> null" in text
    assert "No changes" not in text


def test_a_create_says_so_if_its_object_was_deleted_by_hand():
    plan = plan_of({"actions": ["create"], "before": None, "after": {"id": "i", "size": 1, "labels": None}}, SERVER)
    assert "no longer exists" not in format_plan(plan, PLAIN)
    plan.drift = drifted(None, []).drift
    assert "  # thing.a will be created\n  # (because the object in the state no longer exists)\n" in format_plan(
        plan, PLAIN
    )


def test_an_import_id_cannot_forge_a_line():
    same = {"id": "i", "size": 1, "labels": None}
    plan = plan_of({"actions": ["update"], "before": same, "after": same}, SERVER)
    plan.changes[0].import_id = "a\n\x1b[2J"
    assert '# (imported from "a\\n\\x1b[2J")\n' in format_plan(plan, PLAIN)


def test_json_too_deep_to_lay_out_is_shown_as_a_string():
    for depth in (400, 100_000):
        text = "[" * depth + "]" * depth
        assert shown(NULL, text) == json.dumps(text)


def nested(leaves):
    return st.recursive(
        leaves,
        lambda inner: (
            st.lists(inner, max_size=3).map(Tuple)
            | st.dictionaries(st.sampled_from(["a", "id", "tags"]), inner).map(Object)
        ),
        max_leaves=8,
    )


SECRETS = nested(st.sampled_from(["hunter2", "hunter2\nb", '{"hunter2": 1}', Object({"hunter2": 1})]))
KNOWN = st.sampled_from(["a", "a\nb", "{}", 1, NULL]) | SECRETS.map(lambda value: mark(value, SENSITIVE))


@given(nested(KNOWN), nested(KNOWN | st.just(UNKNOWN)))
def test_no_sensitive_value_is_shown(before, after):
    assert "hunter2" not in shown(before, after)


@given(SECRETS, st.booleans())
def test_a_value_that_is_sensitive_on_one_side_is_hidden_on_both(secret, on_left):
    sides = [Object({"a": Tuple([1, side])}) for side in (mark(secret, SENSITIVE), secret)]
    text = shown(*(sides if on_left else reversed(sides)))
    assert "The value is unchanged." in text
    assert "hunter2" not in text


@pytest.mark.parametrize(("after", "said"), [("a\nb\n", True), ("\n a\nb", True), ("a\nb", False), ("a\nc\n", False)])
def test_a_change_that_no_line_shows_is_named(after, said):
    assert shown("a\nb", after).startswith("<<-EOT # whitespace changes\n") == said
