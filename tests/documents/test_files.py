"""Finding files, decoding them, and refusing those that cannot be read."""

import os
import random
from importlib import import_module
from pathlib import Path

import pytest
from lxml import etree

from satchel.base.errors import InvalidInput
from satchel.documents import FORMAT_NAMES, UnreadableFile, find_files, formats, read_file
from satchel.documents.readers import archive
from tests.documents.makers import docx, epub, joined, lines, paragraph, pdf, read, zipped

LESSON = (
    "# Énergie\n\nL’été, ça coûte 5 €\nde plus. La lumière du soleil réchauffe la pièce, même à "
    "travers une fenêtre fermée. Une partie de cette énergie est absorbée par les murs, qui la "
    "rendent pendant la nuit.\n\n```\nx = 1\n  y\n```\n"
)
DRM = '<encryption><CipherReference URI="book/a.xhtml"/></encryption>'
ENTITIES = '<!DOCTYPE d [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>'


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "mac_roman"]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, line_end, encoding):
    saved = LESSON.replace("\n", line_end).encode(encoding)
    assert read(tmp_path / name, saved) == read(tmp_path / name, LESSON)


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
@pytest.mark.parametrize(
    ("saved", "text"),
    [
        ("Proč se těleso pohybuje?".encode("cp1250"), "Proč se těleso pohybuje?"),
        (b"BMI is a ratio.", "BMI is a ratio."),
        (b"It \x1b[32mflows\x1b[0m.\x1a", "It flows."),
        ("It\xa0flo\0ws 👨\u200d🎨".encode(), "It flows 👨\u200d🎨"),
    ],
    ids=["czech", "like a picture", "from a terminal", "pasted"],
)
def test_a_short_note_gives_the_words_that_were_written(tmp_path, name, saved, text):
    assert joined(read(tmp_path / name, saved)) == text


def test_maths_around_chinese_text_does_not_hide_its_encoding(tmp_path):
    lesson = "设$f(x) = \\frac{a}{b}$为函数，则$x_1$的*导数*是$y$。\n" * 9
    assert read(tmp_path / "a.md", lesson.encode("gb18030")) == read(tmp_path / "a.md", lesson)


def test_an_ambiguous_encoding_is_asked_for_and_then_used(tmp_path):
    with pytest.raises(UnreadableFile, match=r"ambiguous.*name its encoding"):
        read(tmp_path / "a.txt", "A naïve café.".encode("cp1252"))
    assert joined(read_file(tmp_path / "a.txt", encoding="cp1252")) == "A naïve café."
    with pytest.raises(UnreadableFile, match="unknown encoding 'rot13'"):
        read_file(tmp_path / "a.txt", encoding="rot13")


def test_a_declared_encoding_is_used_unless_the_page_was_saved_again_as_utf8(tmp_path):
    page = '<meta charset="windows-1251"><p>сила'
    assert joined(read(tmp_path / "a.html", page.encode("cp1251"))) == "сила"
    assert joined(read(tmp_path / "a.html", page)) == "сила"


REFUSED = {
    "scan.pdf": (pdf([], scanned=True), "scan", "OCR"),
    "stamped.pdf": (pdf(lines("Scanned by a phone"), scanned=True), "scan", "OCR"),
    "locked.pdf": (pdf(lines("Secret."), password="key"), "locked", "password required"),
    "cut.pdf": (pdf(lines("Text."))[:60], "damaged", "again"),
    "cut.docx": (docx(paragraph("Text."))[:-30], "damaged", "again"),
    "other.docx": (zipped({"a.txt": "a"}), "damaged", "missing"),
    "entities.docx": (docx(paragraph("&b;"), ENTITIES), "damaged", "entities"),
    "old.docx": (b"\xd0\xcf\x11\xe0" + bytes(99), "protected", "password"),
    "drm.epub": (epub({"a.xhtml": "?"}, {"META-INF/encryption.xml": DRM}), "protected", "DRM"),
    "binary.txt": (bytes(range(256)) * 4, "damaged", "not text"),
    "mixed.txt": ("é è à\n".encode() + b"\xe9", "encoding", "line 2"),
    "nothing.pdf": (b"", "empty", "empty"),
    "blank.html": (b"<script>app()</script>", "empty", "empty"),
    "deep.html": (b"<b>" * 3000 + b"text", "too_large", "nested"),
    "slides.PPT": (b"\xd0\xcf\x11\xe0", "unsupported", "save it as .pptx"),
    "notes.pages": (b"PK", "unsupported", "Export it from Pages"),
    "slides.zip": (b"PK", "unsupported", ".pdf"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_the_cause_and_the_fix(tmp_path, name):
    content, reason, words = REFUSED[name]
    if name == "deep.html" and etree.LIBXML_VERSION < (2, 14):
        pytest.skip("The older libxml2 in lxml for Windows reads a page of any depth.")
    with pytest.raises(UnreadableFile) as refusal:
        read(tmp_path / name, content)
    assert (refusal.value.path, refusal.value.reason) == (tmp_path / name, reason)
    assert words in str(refusal.value).removeprefix(f"{tmp_path / name}: ")
    assert name in str(refusal.value)


def test_only_the_right_password_opens_a_locked_pdf_and_none_harms_an_open_one(tmp_path):
    with pytest.raises(UnreadableFile, match="wrong password"):
        read(tmp_path / "a.pdf", pdf(lines("Secret."), password="key"), password="guess")
    assert joined(read_file(tmp_path / "a.pdf", password="key")) == "Secret."
    assert joined(read(tmp_path / "b.pdf", pdf(lines("Open.")), password="key")) == "Open."


@pytest.mark.parametrize("limit", ["MAX_UNZIPPED_BYTES", "MAX_MARKUP_BYTES"])
def test_a_file_that_unzips_to_over_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 5000)
    with pytest.raises(UnreadableFile, match="over the limit"):
        read(tmp_path / "a.docx", docx(paragraph("a" * 6000)))


def test_each_format_has_its_own_size_limit():
    data = b"a" * ((20 << 20) + 1)
    with pytest.raises(UnreadableFile, match="over the limit of 20 MiB"):
        read_file("a.txt", data=data)
    with pytest.raises(UnreadableFile, match="not a PDF"):
        read_file("a.pdf", data=data)


def test_one_row_is_enough_for_a_format_to_be_found_and_read(tmp_path, monkeypatch):
    row = formats.FileFormat("log", (".log",), "text", 100)
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, row))
    (tmp_path / "a.LOG").write_text("It rained.")
    assert [joined(read_file(path)) for path in find_files([tmp_path])] == ["It rained."]


@pytest.mark.parametrize("kind", formats.FORMATS, ids=lambda kind: kind.name)
def test_every_format_is_named_in_messages_and_has_a_reader(kind):
    assert kind.name in FORMAT_NAMES
    with pytest.raises(UnreadableFile, match=f"Save it as .*{kind.suffixes[0]}"):
        read_file("a.unknown", data=b"a")
    for suffix in kind.suffixes:
        assert formats.format_of(Path(f"a{suffix}")) is kind
    assert callable(import_module(f"satchel.documents.readers.{kind.reader}").read)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", LESSON.encode()),
        ("a.html", b"<table><tr><td colspan=2><math><msup><mi>x<mn>2</table><ol start=3><li>a"),
        ("a.pdf", pdf(lines("One.", "Two."), outline=[("One", 1)])),
        ("a.docx", docx(paragraph("Text."))),
        ("a.epub", epub({"a.xhtml": "<p>Text.</p>"})),
    ],
    ids=["md", "html", "pdf", "docx", "epub"],
)
def test_a_corrupted_file_is_read_or_refused_and_nothing_else(tmp_path, name, content):
    chance = random.Random(1)
    for _ in range(40):
        data = bytearray(content)
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            outcome = joined(read(tmp_path / name, bytes(data)))
        except UnreadableFile as refusal:
            outcome = str(refusal)
        assert outcome.encode()
        assert "\0" not in outcome


def test_a_missing_file_is_refused_by_name(tmp_path):
    [path] = find_files([tmp_path / "gone.md"])
    with pytest.raises(InvalidInput, match=r"gone\.md: .*Check the path"):
        read_file(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.txt")
    with pytest.raises(UnreadableFile, match="not a file"):
        read_file(tmp_path / "a.txt")


def test_folders_give_their_course_files_sorted_and_once(tmp_path):
    for name in ("b.MD", "a/z.pdf", "a/.draft.md", ".git/x.txt", "~$b.docx", "c.png", "d.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_files([tmp_path / "d.png", tmp_path, tmp_path / "b.MD"])
    assert found == [tmp_path / "a/z.pdf", tmp_path / "b.MD", tmp_path / "d.png"]


@pytest.mark.skipif(os.name == "nt", reason="making links needs a privilege on Windows")
def test_links_neither_loop_nor_lead_back_up(tmp_path):
    course = tmp_path / "course"
    course.mkdir()
    (course / "b.md").touch()
    (tmp_path / "diary.md").touch()
    (course / "a.md").symlink_to(course / "b.md")
    (course / "again").symlink_to(course)
    (course / "up").symlink_to(tmp_path)
    assert find_files([course]) == [course / "b.md"]
