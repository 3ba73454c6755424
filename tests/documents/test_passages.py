"""How text is cut into passages, and what Markdown keeps."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satchel.tutor
from satchel.documents import Passage, find_files, read_file, split_text
from satchel.documents.blocks import LARGEST, SMALL, TARGET, Block, size
from satchel.documents.passages import pack
from tests.documents.makers import joined, read

SENTENCE = "A net force changes the velocity of a body. "


def test_a_passage_carries_the_path_of_its_headings():
    assert split_text("# A\n## B\nOne.\n### C\nTwo.\n## D\nThree.") == [
        Passage("A\n\nB\n\nOne.", None, "A > B"),
        Passage("C\n\nTwo.", None, "A > B > C"),
        Passage("D\n\nThree.", None, "A > D"),
    ]


@pytest.mark.parametrize("text", [SENTENCE * 34, "合力改变物体的速度。" * 38])
def test_one_ordinary_paragraph_stays_one_passage(text):
    assert split_text(text) == [Passage(text.strip())]


@pytest.mark.parametrize(
    "sentence", [SENTENCE, "合力改变物体的速度。", "See Fig. 2 by Dr. Wu now. "]
)
def test_a_long_paragraph_is_cut_evenly_at_sentence_ends(sentence):
    passages = split_text(sentence * 150)
    assert all(passage.text.endswith(sentence[-5:].strip()) for passage in passages)
    assert all(SMALL <= size(passage.text) <= TARGET + 20 for passage in passages[:-1])
    assert joined(passages).count(sentence.strip()) == 150


_words = st.sampled_from(["force ", "Stop. ", "力", "。", "x" * 90, "\n", "$a. B$ ", "é", "1|"])
_texts = st.lists(st.tuples(_words, st.integers(1, 200)), max_size=4).map(
    lambda runs: "".join(word * count for word, count in runs)
)
_kinds = st.sampled_from(["paragraph", "heading", "item", "row", "code"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.builds(Block, _texts, _kinds, st.integers(1, 6)), max_size=8))
def test_passages_are_bounded_and_neither_lose_nor_repeat_text(blocks):
    passages = pack(blocks)
    assert all(0 < size(passage.text) <= LARGEST for passage in passages)
    assert "".join(joined(passages).split()) == "".join("".join(b.text for b in blocks).split())


def test_every_part_of_a_long_table_starts_with_its_header():
    rows = [f"Planet {number} | {number * 7}" for number in range(150)]
    passages = split_text("Name | Mass\n---|---\n" + "\n".join(rows))
    assert len(passages) > 1
    assert all(passage.text.startswith("Name | Mass\n") for passage in passages)
    assert [row for passage in passages for row in passage.text.split("\n")[1:]] == rows


def test_code_stays_whole_with_its_layout():
    code = "def fall(t):\n    # $t$ in <b>seconds</b>\n\n" + "    t = t * 2\n" * 30 + "    return t"
    passages = split_text(f"{SENTENCE * 18}\n\n```python\n{code}\n```\n\n{SENTENCE * 18}")
    assert any(code in passage.text for passage in passages)


@pytest.mark.parametrize(
    "text",
    [
        r"So $a_1 * b_2 * c_{*} \{x\}$ and \(a_i \, b_i\) hold.",
        r"$$ \frac{a}{b} \\ x<y $$",
        "Both 2*3*4 and a*b*c and 2**3**2 are numbers.",
        "A List<String> where a<b and c>d.",
        "It costs $5, or $6 for 10³ ﬁne ones.",
    ],
)
def test_maths_and_lookalike_markup_are_kept_as_written(text):
    assert joined(split_text(text)) == text


def test_markdown_syntax_is_not_text():
    markdown = (
        '---\ntitle: "Waves"\nlayout: page\n---\n<div markdown="1">\n'
        "A **wave**{: .term} [moves](a.html) as <math><semantics><msup><mi>x</mi><mn>2</mn></msup>"
        "<annotation>x rSup 2</annotation></semantics></math>\n\ndoes.\n\n"
        '![A crest](my figure.png "tip")\n\n3. up\n   - high\n4. down\n</div>'
    )
    text = "Waves\n\nA wave moves as x² does.\n\nA crest\n\n3. up\n  - high\n4. down"
    assert split_text(markdown) == [Passage(text, None, "Waves")]


def test_plain_text_is_not_read_as_markdown(tmp_path):
    passages = read(tmp_path / "a.txt", "Notes\n=====\n\n# of *apples*: <b>3</b>\n")
    assert passages == [Passage("Notes\n\n# of *apples*: <b>3</b>", None, "Notes")]


def test_blank_text_has_no_passages_and_unstorable_characters_go():
    assert split_text(" \n\n") == []
    assert joined(split_text("a\0b\ud800c")) == "abc"


def test_pasted_spaces_and_colour_codes_do_not_hide_a_heading():
    assert split_text("\x1b[32m#\xa0Heat\x1b[0m\nIt\xa0flows.") == split_text("# Heat\nIt flows.")


def test_importing_the_package_loads_no_parser():
    code = "import sys, satchel.documents; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"lxml", "pypdfium2", "chardet"} & set(loaded)


def test_the_sample_course_has_a_rubric_and_lessons_with_headings():
    folder = Path(satchel.tutor.__file__).with_name("sample_course")
    course = tomllib.loads((folder / "course.toml").read_text(encoding="utf-8"))
    lessons = [read_file(path) for path in find_files([folder])]
    assert course["title"]
    assert len(course["rubric"]) >= len(lessons) >= 3
    assert all(" > " in passage.heading for lesson in lessons for passage in lesson)
