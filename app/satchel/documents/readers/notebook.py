"""Jupyter notebooks: their Markdown, their code, and what the code wrote."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import nbformat

from satchel.documents.blocks import Block, clean
from satchel.documents.formats import MAX_TEXT_BYTES, CourseFile
from satchel.documents.locations import place
from satchel.documents.readers.html import html_blocks
from satchel.documents.readers.markdown import markdown_blocks
from satchel.documents.readers.omissions import Omission, Omissions
from satchel.documents.refusals import damaged, too_large

MAX_CELLS = 10_000
MAX_OUTPUT_CHARS = 5000  # of one cell; a training log would bury the lesson

_NOT_TEXT = Omission(
    "output that is not text", "outputs that are not text", "Say in a cell what each shows."
)
_LONG_OUTPUT = Omission(
    "long output",
    "long outputs",
    "Print only what the learner needs.",
    f"cut after {MAX_OUTPUT_CHARS:,} characters",
)
_OVERWRITTEN = re.compile(r"(?m)^[^\n]*\r(?=[^\r\n])")  # by a progress bar


def read(file: CourseFile) -> Iterator[Block]:
    try:  # `nbformat.reads` would also validate, and complain of what Jupyter itself opens
        notebook = nbformat.reader.reads(file.data)  # type: ignore[no-untyped-call]
        cells = nbformat.convert(notebook, 4).cells  # type: ignore[no-untyped-call]
    except (ValueError, nbformat.ValidationError):
        raise damaged("it is not a notebook's JSON") from None
    if len(cells) > MAX_CELLS:
        raise too_large(f"{MAX_CELLS:,} cells")
    if sum(len(cell.source) for cell in cells) > MAX_TEXT_BYTES:
        raise too_large(f"{MAX_TEXT_BYTES:,} characters")
    omissions = Omissions()
    for number, cell in enumerate(cells, 1):
        omissions.place = place("cell", number)
        yield from (replace(block, anchor=number) for block in _cell(cell, omissions))
    omissions.report(file.warn)


def _cell(cell: Any, omissions: Omissions) -> Iterator[Block]:
    if cell.cell_type == "markdown":
        yield from markdown_blocks(clean(cell.source), omissions)
        return
    yield Block(cell.source, "code")
    outputs = (_output(each, omissions) for each in cell.get("outputs", ()))
    if text := "".join(outputs).strip("\n").rstrip():
        if len(text) > MAX_OUTPUT_CHARS:
            omissions.add(_LONG_OUTPUT)
            text = f"{text[:MAX_OUTPUT_CHARS].rsplit(maxsplit=1)[0]} […]"
        yield Block(f"Output:\n{text}", "code")


def _output(output: Any, omissions: Omissions) -> str:
    if output.output_type == "stream":
        return _OVERWRITTEN.sub("", output.text)
    if output.output_type == "error":
        return f"{output.ename}: {output.evalue}\n"
    if (text := _displayed(output.get("data", {}))) is None:
        omissions.add(_NOT_TEXT)
    return f"{text}\n" if text else ""


def _displayed(forms: Mapping[str, Any]) -> str | None:
    """The form that says most. The plain one is often just the name of the object."""
    if written := forms.get("text/markdown") or forms.get("text/latex"):
        return str(written)
    if any(kind.startswith(("image/", "application/vnd.jupyter.widget")) for kind in forms):
        return None
    if "text/html" in forms:
        return "\n".join(block.text for block in html_blocks(clean(forms["text/html"]))) or None
    if (plain := forms.get("text/plain")) is None or (len(forms) > 1 and plain.startswith("<")):
        return None if forms else ""
    return str(plain)
