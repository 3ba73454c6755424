"""Which format a file is in."""

from pathlib import Path
from typing import Literal

Format = Literal["text", "markdown", "html", "pdf", "docx", "epub"]

_BY_SUFFIX: dict[str, Format] = {
    ".txt": "text",
    ".text": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".pdf": "pdf",
    ".docx": "docx",
    ".epub": "epub",
}


def format_of(path: Path) -> Format | None:
    return _BY_SUFFIX.get(path.suffix.lower())
