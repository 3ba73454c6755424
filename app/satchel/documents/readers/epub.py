"""EPUB: the chapters in the order of the book's spine."""

import posixpath
from collections.abc import Iterator
from functools import cache
from urllib.parse import unquote

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.readers.archive import Archive
from satchel.documents.readers.html import page_blocks
from satchel.documents.readers.omissions import Omission, Omissions
from satchel.documents.readers.trees import Element, parse_html
from satchel.documents.refusals import FileFault, damaged

_ENCRYPTION = "META-INF/encryption.xml"
_PICTURE_PAGE = Omission(
    "page that is not text", "pages that are not text", "Add any that matters as a file of its own."
)


def read(file: CourseFile) -> Iterator[Block]:
    book = Archive(file.data)
    rootfile = book.xml("META-INF/container.xml").find(".//{*}rootfile")
    if rootfile is None:
        raise damaged("it names no package")
    package_path = rootfile.get("full-path", "")
    package = book.xml(package_path)
    chapters = dict(_chapters(package, package_path))
    if not _encrypted(book).isdisjoint(chapters):
        raise FileFault("protected", "the book is locked by DRM. Use a copy without it.")
    titles = _titles(book, package, package_path)
    omissions = Omissions()

    @cache
    def sheet(path: str) -> str:
        return book.read(path).decode(errors="replace") if path in book else ""

    for chapter, media_type in chapters.items():
        omissions.place = titles.get(chapter) or posixpath.basename(chapter)
        if "html" not in media_type and "svg" not in media_type:
            omissions.add(_PICTURE_PAGE)
            continue
        page = parse_html(CourseFile(book.read(chapter)).text(markup=True))
        links = page.xpath("//link[@rel='stylesheet']/@href")
        blocks = page_blocks(page, omissions, sheets=[sheet(_resolve(chapter, a)) for a in links])
        if blocks and chapter in titles and not any(block.level for block in blocks):
            if blocks[0].text.casefold() == titles[chapter].casefold():
                titles[chapter] = blocks.pop(0).text
            yield Block(titles[chapter], "heading", 1)
        yield from blocks
    omissions.report(file.warn)


def _chapters(package: Element, package_path: str) -> Iterator[tuple[str, str]]:
    """The path and media type of each."""
    items = {item.get("id"): item for item in package.iterfind("{*}manifest/{*}item")}
    for key in dict.fromkeys(ref.get("idref") for ref in package.iterfind("{*}spine/{*}itemref")):
        if (item := items.get(key)) is None:
            raise damaged("its spine names a chapter that is missing")
        if "html" not in item.get("media-type", "html"):
            item = items.get(item.get("fallback", ""), item)
        if not _is_contents(item):
            yield _resolve(package_path, item.get("href", "")), item.get("media-type", "html")


def _titles(book: Archive, package: Element, package_path: str) -> dict[str, str]:
    """The table of contents' name for each chapter, for books that only style their headings."""
    titles: dict[str, str] = {}
    for item in package.iterfind("{*}manifest/{*}item"):
        path = _resolve(package_path, item.get("href", ""))
        if not (_is_contents(item) or path.endswith(".ncx")):
            continue
        try:
            contents = book.xml(path)
        except FileFault:
            continue  # the chapters can be read without it
        links = [(a.get("href"), a) for a in contents.iterfind(".//{*}nav[1]//{*}a")]
        for point in contents.iterfind(".//{*}navPoint/{*}content"):
            links += [(point.get("src"), label) for label in point.iterfind("../{*}navLabel")]
        for href, label in links:
            titles.setdefault(
                _resolve(path, href or ""), " ".join("".join(label.itertext()).split())
            )
    return titles


def _is_contents(item: Element) -> bool:
    return "nav" in item.get("properties", "").split()


def _encrypted(book: Archive) -> set[str]:
    if _ENCRYPTION not in book:
        return set()
    return {unquote(ref.get("URI", "")) for ref in book.xml(_ENCRYPTION).iter("{*}CipherReference")}


def _resolve(origin: str, href: str) -> str:
    target = unquote(href.partition("#")[0])
    return posixpath.normpath(posixpath.join(posixpath.dirname(origin), target))
