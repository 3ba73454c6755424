import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel.documents import UnreadableFile
from satchel.tutor.question_files import MAX_FILE_BYTES, MAX_FILE_QUESTIONS, read_questions
from tests.tutor.question_files.reading import good, only, read, refusal


@pytest.mark.parametrize(
    ("name", "content", "reason", "fix"),
    [
        ("a.xls", b"x", "unsupported", "save it as .xlsx or .csv"),
        ("a.ods", b"x", "unsupported", "save it as .xlsx or .csv"),
        ("a.docx", b"x", "unsupported", "plain text"),
        ("a.xml", b"x", "unsupported", "GIFT format"),
        ("a.png", b"x", "unsupported", ".gift"),
        ("a.txt", b'<?xml version="1.0"?><quiz/>', "unsupported", "GIFT format"),
        ("a.txt", b"{\\rtf1 Q? {T}}", "unsupported", "plain text"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0....", "protected", "without a password"),
        ("a.csv", bytes(range(256)) + bytes(999), "damaged", "not text"),
        ("a.csv", b"", "empty", "no question"),
        ("a.gift", b"// later\n", "empty", "no question"),
        ("a.txt", b"Some notes, on forces.\n\nAnd more.", "empty", "ANSWER:"),
        ("a.gift", b" " * (MAX_FILE_BYTES + 1), "too_large", "10 MiB"),
        ("a.gift", b"x\n\n" * (MAX_FILE_QUESTIONS + 1), "too_large", "10,000 questions"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_file_that_cannot_be_read_says_how_to_save_it(name, content, reason, fix):
    error = refusal(name, content)
    assert error.reason == reason
    assert str(error).startswith(f"{name}: ")
    assert fix in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "What is it called?\nA. dict\nB. {}\nANSWER: A",
        "What is it called? {\n\t=dict\n\t~set\n}",
        "What is it called? {dict}",
        "Question,Answer\nWhat is it called?,dict",
        "Python quiz\n\nQuestion\tAnswer\nWhat is it called?\tdict",
        "What is it called?\tdict",
    ],
)
def test_a_txt_file_is_told_by_its_content(text):
    asked = only("a.txt", text)
    assert (asked.prompt, asked.answers) == ("What is it called?", ["dict"])


def test_a_named_encoding_is_used():
    (asked,), _ = read_questions("a.gift", "Да? {=да}".encode("koi8-r"), "koi8-r")
    assert asked.answers == ["да"]


PIECES = [
    *'{}=~#%*:\\,;|"\t\n\n 1a?',
    *("::", "->", "..", "####", "%50%", "[html]", "<b>", "$CATEGORY:", "//", "{#", "{{c1::", "}}"),
    *("\nA. ", "\nB) ", "\nANSWER: A", "Question,A,B,Answer,Tolerance\n", "#separator:", "²", "±"),
]


@settings(max_examples=300)
@given(
    st.sampled_from(["a.gift", "a.txt", "a.csv", "a.aiken"]),
    st.lists(st.sampled_from(PIECES), max_size=30),
)
def test_any_text_gives_questions_or_reasons(name, pieces):
    text = "".join(pieces)
    try:
        added, skipped = read(name, text)
    except UnreadableFile:
        return
    assert added or skipped or any("$CATEGORY:" in piece for piece in pieces)
    assert all(1 <= each.line <= text.count("\n") + 1 for each in skipped)


def test_slow_libraries_wait_until_they_are_needed():
    code = "import sys, satchel.tutor.question_files; print({'openpyxl', 'lxml'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_manuals_examples_are_read_whole():
    page = (Path(__file__).parents[3] / "docs" / "question-files.md").read_text("utf-8")
    examples = re.findall(r"(?s)```(?:text|csv)\n(.*?)```", page)
    assert [[each.kind for each in good("a.txt", text)] for text in examples] == [
        ["choice", "choice", "term", "number", "match", "text"],
        ["choice"],
        ["choice", "term", "number"],
    ]


def test_an_empty_category_is_a_sound_file_with_no_questions():
    assert read_questions("a.gift", b"$CATEGORY: $course$/top/Unit 1\n") == ([], [])
