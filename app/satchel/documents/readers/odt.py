"""OpenDocument text, as LibreOffice Writer saves it."""

from collections.abc import Iterator

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.readers.office.odf import OpenDocument


def read(file: CourseFile) -> Iterator[Block]:
    document = OpenDocument(file.data, "text")
    for block in document.blocks_in(document.body):
        if block.kind == "heading":
            document.omissions.place = block.text
        yield block
    document.omissions.report(file.warn)
