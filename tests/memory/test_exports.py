"""Which files a memory imports, and how it names a fault in one."""

import pytest

from satchel import InvalidInput
from satchel.memory.exports import read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("layout", ["{0}\r\n{0}\r\n", "[{0},\r{0}]", "[{0}]\n\ufeff[{0}]\x1a"])
def test_lines_lists_and_joined_files_give_the_same_records(layout, encoding):
    data = layout.format('{"text": "écrit en Rust"}').encode(encoding)
    assert [record.draft.text for record in read(data)] == ["écrit en Rust"] * 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ('{"text": "a"}\n{oops}\n{"text": "b"}', "line 2: it is not JSON"),
        ('[{"text": "a"},\n {oops}]', "line 2, item 2, it is .*not JSON"),
        ('{"text": "a"}\n{"text": "b",}', r"line 2: .*not JSON \((Expecting prop|Illegal trail)"),
        ('[{"text": "a"}', "cut off after item 1"),
        ('{"text": "a"}\n{"text": "café noir"}'.encode("cp1252"), "line 2: it is not UTF-8"),
    ],
)
def test_a_fault_is_named_by_its_place(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(data)
