import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from troth.contract.documents.values import compact
from troth.server.codec import NotStorable, encoded, from_stored, to_stored

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**40), 10**40)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda each: st.lists(each, max_size=3) | st.dictionaries(st.text(), each, max_size=3),
    max_leaves=6,
)


@given(VALUES)
def test_a_value_comes_back_exactly_whichever_library_stored_or_reads_it(value):
    read = from_stored(to_stored(value)), json.loads(to_stored(value)), from_stored(json.dumps(value))
    assert set(map(repr, read)) == {repr(value)}


@pytest.mark.parametrize("value", [{1}, b"bytes", date(2026, 3, 14), float("nan"), [float("inf")], "\ud800"])
def test_what_is_not_json_is_refused_rather_than_changed(value):
    with pytest.raises(NotStorable):
        to_stored({"extra": value})


def test_every_character_is_spelled_as_the_standard_library_spells_it():
    text = "".join(chr(each) for each in range(0x110000) if not 0xD800 <= each < 0xE000)
    assert encoded([text, ""]) == compact([text, ""]).encode()
