"""Plain text: paragraphs between blank lines, with every character kept."""

import re
from collections.abc import Iterator

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.readers.omissions import Omissions

_UNDERLINED = re.compile(r"([^\n]+)\n(={3,}|-{3,})(?:\n|\Z)")


def read(file: CourseFile) -> Iterator[Block]:
    omissions = Omissions()
    text = omissions.legible(file.text())
    omissions.report(file.warn)
    return text_blocks(text)


def text_blocks(text: str) -> Iterator[Block]:
    text = "\n".join(line.rstrip() for line in text.split("\n"))
    for paragraph in re.split(r"\n\n+", text.strip("\n")):
        if heading := _UNDERLINED.match(paragraph):
            yield Block(heading[1].strip(), "heading", 1 if "=" in heading[2] else 2)
            paragraph = paragraph[heading.end() :]
        yield Block(paragraph)
