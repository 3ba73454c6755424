"""Scans and photos are read by the real OCR models, or their pages are named."""

import random
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from satchel import Satchel
from satchel.documents import UnreadableFile, find_files, read_file
from satchel.documents.readers import pdf as pdf_reader
from satchel.documents.readers import pdf_scans, picture
from satchel.documents.scans import recognition
from tests.documents.makers import PdfText, joined, lines, pdf
from tests.documents.scanner import bent, bound, pasted, printed, saved, slip, without_ocr

ROWS = ("A lever turns about a fulcrum and", "makes a small force larger.")
TEXT = " ".join(ROWS)
SLIP = slip(*ROWS)
TYPED = pdf(lines("This page was typed."))


def read(name, data, **options):
    warnings = []
    passages = read_file(name, data=data, warn=lambda *said: warnings.append(said), **options)
    return [(passage.page, passage.text) for passage in passages], warnings


def small_pdf(page):
    return saved(page, "PDF", resolution=200)


def ink_on_glass(shade):
    return Image.merge("LA", (Image.new("L", SLIP.size, shade), ImageOps.invert(SLIP)))


def unknown_script():
    """Rows of letters that no model knows, hanging from a line as those of Hindi do."""
    page, chance = Image.new("L", (540, 150), 255), random.Random(1)
    draw = ImageDraw.Draw(page)
    for y in (30, 85):
        for x in (x for x in range(30, 500, 18) if chance.random() < 0.85):
            draw.line((x, y, x + 18, y), 0, 2)
            draw.line((x + 14, y, x + 14, y + 22), 0, 2)
            start = chance.randrange(360)
            draw.arc((x, y + 5, x + 14, y + 19), start, start + 270, 0, 2)
    return page


def mirrored_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 5
    return saved(SLIP.transpose(Image.Transpose.TRANSPOSE), "JPEG", exif=exif)


PICTURES = {
    "askew.JPG": lambda: saved(SLIP.rotate(5, 3, expand=True, fillcolor=255), "JPEG"),
    "on its side.png": lambda: saved(SLIP.rotate(90, expand=True)),
    "upside down.png": lambda: saved(SLIP.rotate(180)),
    "exif.jpeg": mirrored_by_exif,
    "black on nothing.png": lambda: saved(ink_on_glass(0)),
    "white on nothing.png": lambda: saved(ink_on_glass(255)),
    "1-bit.tif": lambda: saved(SLIP.convert("1", dither=0), "TIFF", compression="group4"),
    "fax.tif": lambda: saved(SLIP.resize((540, 71)), "TIFF", dpi=(204, 102)),
    "16-bit.tiff": lambda: saved(Image.fromarray(np.asarray(SLIP, np.uint16) * 200 + 999), "TIFF"),
    "really a JPEG.png": lambda: saved(SLIP.convert("CMYK"), "JPEG"),
}


@pytest.mark.parametrize("name", PICTURES)
def test_a_picture_reads_the_same_however_it_was_taken(name):
    assert read(name, PICTURES[name]()) == ([(None, TEXT)], [])


def test_columns_are_read_one_after_the_other_on_a_page_that_lies_askew():
    left = ("Friction acts between surfaces that", "slide over each other, and it always")
    right = ("opposes their motion. It turns their", "kinetic energy into heat and sound.")
    page = printed(pdf([*lines(*left, top=760, x=20), *lines(*right, top=760, x=195)]), 150)
    turned = page.crop((0, 0, 780, 160)).rotate(183, 3, expand=True, fillcolor=255)
    assert joined(read_file("a.png", data=saved(turned))) == " ".join(left + right)


def test_lines_that_curve_toward_the_spine_of_a_book_are_read():
    rows = (
        "Friction acts between surfaces that slide over each other, and it opposes their",
        "motion. It turns their kinetic energy into heat and sound, and wears them down.",
    )
    page = printed(pdf(lines(*rows, top=770, x=10)), 150).crop((0, 0, 800, 100))
    assert read("a.png", saved(bent(page, 45))) == ([(None, " ".join(rows))], [])


def test_a_tiff_gives_its_pages_with_progress_and_passes_over_blank_ones():
    others, steps = [Image.new("L", SLIP.size, 250), slip("Pulleys change a direction.")], []
    data = saved(SLIP, "TIFF", save_all=True, append_images=others)
    found = read("a.tif", data, progress=lambda *step: steps.append(step))
    assert found == ([(1, TEXT), (3, "Pulleys change a direction.")], [])
    assert steps == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_a_scanned_page_takes_its_place_among_typed_ones_and_blocks_no_other_pdf(monkeypatch):
    def recognise(page, recognise=recognition.recognise):
        assert not pdf_reader._PDFIUM.locked()
        return recognise(page)

    monkeypatch.setattr(recognition, "recognise", recognise)
    found, warnings = read("a.pdf", bound(TYPED, small_pdf(SLIP), TYPED))
    assert found == [(1, "This page was typed."), (2, TEXT), (3, "This page was typed.")]
    assert warnings == []


def test_a_typed_title_over_a_scan_is_kept_and_not_read_twice(monkeypatch):
    monkeypatch.setattr(pdf_scans, "_DPI", 60)  # the print is large, and this is quicker
    document = pasted(SLIP, pdf([PdfText("Simple machines.", 740, size=24)]), (0, 300, 612, 200))
    found, _ = read("a.pdf", document)
    assert " ".join(text for _, text in found).split() == f"Simple machines. {TEXT}".split()


def outlined():
    """The slip's letters as filled shapes."""
    runs = np.argwhere(np.diff(np.asarray(SLIP) < 128, axis=1)).reshape(-1, 2, 2)
    shapes = " ".join(f"{x} {SLIP.height - y} {end - x} 1 re" for (y, x), (_, end) in runs)
    return (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 52]/Contents 4 0 R>>endobj\n"
        f"4 0 obj<<>>stream\n.36 0 0 .36 0 0 cm {shapes} f\nendstream endobj\n"
        "trailer<</Root 1 0 R>>"
    ).encode()


def test_text_drawn_as_outlines_is_read():
    assert read("a.pdf", outlined()) == ([(1, TEXT)], [])


def test_without_the_extra_the_scanned_pages_are_named_with_the_fix():
    scan, notice = small_pdf(SLIP), "Downloaded from the school library for private study only."
    stamped = pdf([PdfText(notice, 30), PdfText(notice, 18)], scanned=True)
    numbered = pasted(SLIP, pdf([PdfText("7", 30)]), (72, 400, 468, 180))
    figure = pasted(SLIP, pdf(lines("Figure 1. A lever.")), (72, 400, 200, 100))
    with without_ocr():
        _, [(location, message)] = read(
            "a.pdf", bound(TYPED, scan, stamped, numbered, figure, pdf([]), outlined())
        )
        assert location == "pages 2-4, 7"
        assert "`ocr` extra" in message
        with pytest.raises(UnreadableFile, match=r"pages 1-2: no text layer; OCR needed.*`ocr`"):
            read("a.pdf", bound(stamped, numbered))
        with pytest.raises(UnreadableFile, match=r"a\.png: no text layer.*`ocr`") as refusal:
            read("a.png", saved(SLIP))
        assert refusal.value.reason == "scan"


def test_a_script_that_cannot_be_read_is_named_and_never_stored():
    with pytest.raises(UnreadableFile, match=r"could not be read.*another script") as refusal:
        read("a.png", saved(unknown_script()))
    assert refusal.value.reason == "scan"

    both = Image.fromarray(np.vstack([SLIP, unknown_script().crop((0, 0, 540, 70))]))
    found, warnings = read("a.pdf", bound(small_pdf(both), small_pdf(unknown_script())))
    assert found == [(1, TEXT)]
    assert [(location, message.partition(".")[0]) for location, message in warnings] == [
        ("page 1", "Some of the text could not be read"),
        ("page 2", "The text could not be read"),
    ]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"GIF89a", "damaged"),
        (saved(SLIP)[:200], "damaged"),
        (saved(SLIP.resize((1, 999))), "scan"),
    ],
    ids=["another format", "cut short", "a sliver"],
)
def test_a_bad_picture_is_refused(data, reason):
    with pytest.raises(UnreadableFile) as refusal:
        read("a.png", data)
    assert refusal.value.reason == reason


@pytest.mark.parametrize(("limit", "value"), [("MAX_PIXELS", 99_999), ("MAX_PAGES", 1)])
def test_a_tiff_over_a_limit_is_refused_before_any_page_is_read(monkeypatch, limit, value):
    monkeypatch.setattr(picture, limit, value)
    data = saved(SLIP, "TIFF", save_all=True, append_images=[SLIP.resize((999, 999))])
    with pytest.raises(UnreadableFile, match="over the limit"):
        read("a.tif", data, progress=lambda *_: pytest.fail("a page was read"))


def test_recognition_prints_nothing_and_keeps_off_the_network(tmp_path):
    (tmp_path / "a.png").write_bytes(saved(SLIP))
    program = (
        "import os, sys; from satchel.documents import read_file;"
        "sys.addaudithook(lambda event, _: event == 'socket.connect' and sys.exit(event));"
        "print(read_file('a.png')[0].text, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{TEXT} 1\n", "")


@pytest.fixture
def notes(tmp_path):
    folder, figure = tmp_path / "notes", saved(Image.new("1", (800, 600)))
    for name, data in {
        "levers.md": b"Levers. ![](img/my%20lever.png) ![[Pasted (1).PNG]] ![](./img/sheet.png)",
        "Pulleys.html": b"<p>Pulleys.",
        "Pulleys-Dateien/banner.png": figure,
        "img/my lever.png": figure,
        "img/Pasted (1).PNG": figure,
        "img/sheet.png": saved(Image.new("1", (1700, 2200))),
        "logo.png": saved(Image.new("1", (512, 512))),
        "scans/my lever.png": saved(SLIP),
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def test_a_folder_gives_its_scans_but_not_its_icons_and_figures(notes):
    pages = ["Pulleys.html", "img/sheet.png", "levers.md", "scans/my lever.png"]
    assert set(find_files([notes])) == {notes / name for name in pages}
    assert notes / "logo.png" in find_files([notes, notes / "logo.png"])


def test_a_picture_that_cannot_be_read_is_refused_only_if_it_was_named(notes, home):
    scan = notes / "scans/my lever.png"
    with Satchel(home, background=False) as app, without_ocr():
        report = app.topics.add("physics", notes)
        assert (len(report.added), report.refused) == (2, [])
        warned = [notes / "img/sheet.png", notes / "levers.md", scan]
        assert [each.path for each in report.warnings] == list(map(str, warned))
        assert "`ocr` extra" in report.warnings[0].message
        assert [each.path for each in app.topics.add("physics", notes, scan).refused] == [str(scan)]
        with pytest.raises(UnreadableFile, match="`ocr` extra"):
            app.topics.add("physics", notes / "scans")


def test_mirroring_without_the_extra_keeps_a_scan_that_was_read_with_it(notes, home):
    (notes / "img/sheet.png").unlink()
    with Satchel(home, background=False) as app:
        assert len(app.topics.add("physics", notes).added) == 3
        with without_ocr():
            assert app.topics.add("physics", notes, mirror=True).removed == []
