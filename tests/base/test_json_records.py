"""The one reader of JSON and JSONL files."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel.base.json_records import BrokenJson, JsonRecords

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def placed(*chunks):
    return [(record.place, record.value) for record in JsonRecords(chunks)]


@given(st.lists(VALUES, max_size=5), st.integers(1, 9), st.booleans())
def test_where_a_chunk_ends_makes_no_difference(values, size, escaped):
    text = json.dumps(values, ensure_ascii=escaped)
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    assert [record.value for record in JsonRecords(chunks)] == values


def test_half_an_emoji_a_nan_and_a_huge_number_come_back_as_they_were():
    (record,) = JsonRecords([r'[["a\ud83d", "\ud83d\u00e9", "\ude00", 18446744073709551616, NaN]]'])
    *exact, nan = record.value
    assert exact == ["a\ud83d", "\ud83dé", "\ude00", 2**64]
    assert math.isnan(nan)


def test_joined_files_read_as_one():
    assert placed("[1,\n2]\x1a\ufeff[3]\n\ufeff{}{}") == [
        ("line 1, item 1", 1),
        ("line 2, item 2", 2),
        ("line 2, item 1", 3),
        ("line 3", {}),
        ("line 3", {}),
    ]


@pytest.mark.parametrize("chunks", [("1\r", "\n2\r\n"), ("1\r", "", "2\r")])
def test_every_kind_of_line_end_counts_once(chunks):
    assert placed(*chunks) == [("line 1", 1), ("line 2", 2)]


def test_a_bad_line_is_named_and_the_next_is_read():
    first, bad, last = JsonRecords(['{"a": 1}\n{"b": "x\n{"c": 3}\n'])
    assert (first.value, bad.place, last.value) == ({"a": 1}, "line 2", {"c": 3})
    assert "not JSON" in bad.flaw


def test_a_list_that_is_cut_off_gives_its_items_and_then_says_so():
    records = iter(JsonRecords(["[1, 2,"]))
    assert [next(records).value, next(records).value] == [1, 2]
    with pytest.raises(BrokenJson, match="cut off after item 2"):
        next(records)
