"""Short ways to read a file that is written out in a test."""

import pytest

from satchel.documents import UnreadableFile
from satchel.tutor.question_files import read_questions


def read(name, content):
    return read_questions(name, content.encode() if isinstance(content, str) else content)


def good(name, content):
    added, skipped = read(name, content)
    assert skipped == []
    return added


def only(name, content):
    (asked,) = good(name, content)
    return asked


def pairs(exercises):
    return [(each.prompt, each.answers) for each in exercises]


def refusal(name, content):
    with pytest.raises(UnreadableFile) as caught:
        read(name, content)
    return caught.value
