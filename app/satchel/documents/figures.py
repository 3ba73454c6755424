"""Telling the scans in a folder from its icons and from the figures of its documents."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from satchel.documents.formats import MAX_TEXT_BYTES

_ICON = 512  # pixels on the longer side
_PAGE = 2_000_000  # pixels: A4 at 150 dpi
_LINKING = (".md", ".markdown", ".html", ".htm", ".xhtml", ".ipynb")
_SUFFIX = re.compile(rb"\.(?:png|jpe?g|tiff?)\b", re.IGNORECASE)
_BEFORE_LINK = re.compile(r"""[\s("'\[<=](?:\.{0,2}/)*""")
_SAVED_PAGE = re.compile(r"(.+)[_.-]\w+")  # "Levers_files", or "Levers-Dateien" in German


def without_figures(pictures: Sequence[Path], documents: Sequence[Path]) -> list[Path]:
    """The pictures that may be pages. One that a document shows must be large to count."""
    if not pictures:
        return []
    linking = [each for each in documents if each.suffix.lower() in _LINKING]
    links = {link for document in linking for link in _links(document)}
    pages = {each.with_suffix("") for each in linking if "htm" in each.suffix.lower()}
    return [
        picture
        for picture in pictures
        if not _is_saved_with(picture, pages) and _may_be_page(picture, _is_linked(picture, links))
    ]


def _links(document: Path) -> Iterator[str]:
    """Whatever may be the path of a picture, in any markup."""
    with suppress(OSError):  # reading the document will say so
        if document.is_file() and document.stat().st_size <= MAX_TEXT_BYTES:
            data = document.read_bytes()
            for suffix in _SUFFIX.finditer(data):
                lead = data[max(0, suffix.start() - 200) : suffix.end()].rpartition(b"\n")[2]
                text = " " + unquote(lead).replace("\\", "/").casefold()
                yield from (text[start.end() :] for start in _BEFORE_LINK.finditer(text))


def _is_linked(picture: Path, links: set[str]) -> bool:
    parts = [part.casefold() for part in picture.absolute().parts]
    return any("/".join(parts[start:]) in links for start in range(len(parts)))


def _is_saved_with(picture: Path, pages: set[Path]) -> bool:
    named = ((folder, _SAVED_PAGE.fullmatch(folder.name)) for folder in picture.parents)
    return any(name and folder.parent / name[1] in pages for folder, name in named)


def _may_be_page(picture: Path, linked: bool) -> bool:
    from satchel.documents.readers.picture import open_picture

    try:
        if not (picture.is_file() and picture.stat().st_size):
            return False
        with picture.open("rb") as stream:
            width, height = open_picture(stream).size
    except Exception:  # reading it will name the fault
        return not linked
    return width * height >= _PAGE if linked else max(width, height) > _ICON
