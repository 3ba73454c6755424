"""Reading a file's bytes as a citation would show them."""

import io
import zipfile
from typing import NamedTuple

import pytest

from satchel.documents import UnreadableFile, read_file
from satchel.documents.locations import location_of
from tests.documents.makers import zipped


class Cited(NamedTuple):
    passages: list[tuple[str, str]]  # each with its location
    warnings: list[tuple[str, str]]

    @property
    def text(self):
        return "\n\n".join(text for _, text in self.passages)

    @property
    def locations(self):
        return [location for location, _ in self.passages]


def cited(name, content):
    """A warning is given without its advice."""
    warnings = []
    passages = read_file(
        name,
        data=content.encode() if isinstance(content, str) else content,
        warn=lambda where, message: warnings.append((where, message.split(". ")[0])),
    )
    return Cited([(location_of(name, p.page, p.heading), p.text) for p in passages], warnings)


def refusal(name, content):
    with pytest.raises(UnreadableFile) as refused:
        cited(name, content)
    return refused.value


def saved(document):
    """A presentation or a workbook."""
    document.save(file := io.BytesIO())
    return file.getvalue()


def rewritten(data, part, old, new):
    source = zipfile.ZipFile(io.BytesIO(data))
    members = {name: source.read(name) for name in source.namelist()}
    assert old.encode() in members[part]
    return zipped(members | {part: members[part].replace(old.encode(), new.encode())})
