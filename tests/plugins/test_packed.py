from fractions import Fraction

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from berm.values import (
    DYNAMIC,
    NUMBER,
    STRING,
    Null,
    Unknown,
    from_plain,
    list_of,
    object_of,
    parse_number,
    type_of,
)
from berm.values.packed import pack, unpack

LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.just(Unknown(STRING))
DATA = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


@given(DATA)
def test_round_trip(data):
    value = from_plain(data)
    for type in (DYNAMIC, type_of(value)):
        back = unpack(pack(value, type), type)
        assert back == value and type_of(back) is type_of(value)


@pytest.mark.parametrize(
    "value",
    [
        Unknown(STRING, not_null=True, prefix="a-"),
        Unknown(NUMBER, lower=(1, True), upper=(Fraction(5, 2), False)),
        Unknown(list_of(STRING), not_null=True, min_length=1, max_length=3),
        Null(list_of(STRING)),
    ],
)
def test_refinements_and_the_types_of_nulls_survive(value):
    assert unpack(pack(value, DYNAMIC), DYNAMIC) == value


def test_forms_that_only_plugins_write():
    assert unpack(msgpack.packb(0.1), NUMBER) == parse_number("0.1")
    assert unpack(msgpack.packb(msgpack.ExtType(99, b"later")), STRING) == Unknown(STRING)
    assert unpack(b"\xa4a\xe2\x82b", STRING) == "a\ufffd\ufffdb"


@pytest.mark.parametrize("packed", [b"", b"\xc1", b"\x81", b"\x01", b"\x80", b"\x81\xa1a\x01", b"\x81\xa1b\xc0"])
def test_what_does_not_fit_the_type(packed):
    with pytest.raises(ValueError):
        unpack(packed, object_of({"a": STRING}))
