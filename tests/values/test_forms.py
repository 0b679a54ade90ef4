"""Values keep their types, digits and marks on the way to the state and back."""

from contextlib import suppress
from random import Random

import pytest

from berm import values
from berm.diagnostics import BermError
from berm.values import BOOL, DYNAMIC, EPHEMERAL, NUMBER, SENSITIVE, STRING, Marked, Null, Object, Tuple
from tests.support.expressions import describe, evaluate
from tests.support.random_expressions import random_expression


@pytest.fixture(scope="module")
def samples():
    random, found = Random(1), []
    for _ in range(1500):
        with suppress(BermError):
            found.append(evaluate(random_expression(random, "collection", depth=3)))
    return found


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_stored_form_reads_back(samples, dynamic):
    known = [values.unmark_deep(value)[0] for value in samples if values.is_known(value)]
    assert len(known) > 200
    for value in known:
        type = DYNAMIC if dynamic else values.type_of(value)
        document = values.dump_json(values.to_stored(value, type))
        assert values.identical(values.from_stored(values.load_json(document), type), value), describe(value)


def test_types_read_back(samples):
    optional = values.object_of({"a": STRING, "b": BOOL}, frozenset("b"))
    for type in optional, *map(values.type_of, samples):
        assert values.type_from_json(values.type_to_json(type)) is type


@pytest.mark.parametrize("data", ["text", None, ["list"], ["list", "text"], ["object", []], ["tuple", "string"]])
def test_what_is_not_a_type(data):
    with pytest.raises(ValueError, match="is not a type"):
        values.type_from_json(data)


def test_marks_go_back_where_they_were(samples):
    marked = [value for value in samples if values.has_mark(value, SENSITIVE)]
    assert len(marked) > 50
    for value in marked:
        bare, paths = values.unmark_paths(value)
        assert "sensitive" not in describe(bare)
        assert describe(values.mark_paths(bare, paths)) == describe(value)


def test_a_mark_inside_a_set_covers_it_and_a_missing_path_is_skipped():
    value = Object(a=values.make_set(["x"], STRING), b="y")
    marked = values.mark_paths(value, [(("a", 0), SENSITIVE), (("gone",), EPHEMERAL)])
    assert describe(marked) == '{"a" = sensitive(set(string)["x"]), "b" = "y"}'


def test_json_keeps_every_digit():
    document = b"[0.1,123456789012345678901234567890,1.00000000000000000000000001]"
    assert values.dump_json(values.load_json(document)) == document


def test_stored_attributes_follow_a_changed_schema():
    type = values.object_of({"kept": NUMBER, "new": STRING})
    assert values.from_stored({"kept": "1", "dropped": 2}, type) == {"kept": 1, "new": Null(STRING)}


def test_a_stored_value_of_the_wrong_type_is_named_but_not_shown():
    type = values.object_of({"a": values.map_of(values.list_of(NUMBER))})
    with pytest.raises(values.ConversionError) as caught:
        values.from_stored({"a": {"b": [1, "hunter2"]}}, type)
    assert str(caught.value) == 'attribute "a": element "b": element 1: a number is required'


def test_python_data_becomes_normal_text_or_is_refused():
    assert values.from_plain({"e\u0301": ["e\u0301"]}) == {"é": ("é",)}
    with pytest.raises(values.ConversionError, match="a Python bytes"):
        values.from_plain([b""])


def test_true_is_not_one():
    assert not values.same(Tuple([True]), Tuple([1]))


def test_extent_counts_a_shared_part_each_time():
    pair = Tuple(["a", "b"])
    assert values.extent(Object(a=pair, b=Marked(pair, SENSITIVE), c=1)) == (7, 2)
