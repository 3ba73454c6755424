"""Taking a file from its name and bytes to its questions."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from satchel.documents import read_bytes
from satchel.documents.formats import CourseFile
from satchel.documents.refusals import MIB, FileFault, UnreadableFile, too_large
from satchel.tutor.exercises import Exercise
from satchel.tutor.question_files import aiken, anki, delimited, gift, sheets
from satchel.tutor.question_files.columns import heads_a_quiz
from satchel.tutor.question_files.outcomes import Outcome
from satchel.tutor.question_files.rows import Sheet
from satchel.tutor.records import SkippedQuestion

SUFFIXES: tuple[str, ...] = (".gift", ".txt", ".aiken", ".csv", ".tsv", ".xlsx")
MAX_FILE_BYTES = 10 * MIB
MAX_FILE_QUESTIONS = 10_000  # skipped ones count too
MAX_FILE_LINES = 300_000

_AS_SHEET = "Open it in your spreadsheet program and save it as .xlsx or .csv."
_AS_TEXT = "Write the questions as GIFT or Aiken, and save the file as plain text (.txt)."
_AS_GIFT = "Export the questions from Moodle's question bank in GIFT format."
_HOW_TO_SAVE = {
    **dict.fromkeys((".xls", ".xlsb", ".xlsm", ".ods", ".numbers"), _AS_SHEET),
    **dict.fromkeys((".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf"), _AS_TEXT),
    **dict.fromkeys((".xml", ".mbz"), _AS_GIFT),
    **dict.fromkeys((".apkg", ".colpkg"), 'Export it from Anki as "Notes in Plain Text".'),
}
# How files begin that were given another format's ending.
_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DISGUISED = {
    re.compile(r"\s*\{\\rtf"): ("rich text", _AS_TEXT),
    re.compile(r"\s*(?:<\?xml|<quiz>)"): ("XML", _AS_GIFT),
    re.compile(r"%PDF-"): ("a PDF", _AS_TEXT),
}
_ENDS_IN_BRACES = re.compile(r"(?m)^[^\t\n{]*\{[^{}\n]*\}\.? *$")
_CATEGORY = re.compile(rb"\$CATEGORY:")
_TWO_CHOICES = re.compile(r"(?im)^A[.)].*\n\s*+B[.)]")


def read_questions(
    name: str, data: bytes, encoding: str | None = None
) -> tuple[list[Exercise], list[SkippedQuestion]]:
    """The good questions in order, and why each of the others was skipped.

    Raises `UnreadableFile` where the file cannot be read, or holds nothing like a question.
    """
    path = Path(name)
    try:
        found = list(islice(_read(path.suffix.lower(), data, encoding), MAX_FILE_QUESTIONS + 1))
        if len(found) > MAX_FILE_QUESTIONS:
            raise too_large(f"{MAX_FILE_QUESTIONS:,} questions")
        if not found and not _CATEGORY.search(data):  # Moodle exports an empty category too
            raise FileFault("empty", "the file holds no question. Check that it is the right one.")
    except FileFault as fault:
        raise UnreadableFile(path, fault.reason, str(fault)) from None
    return (
        [each for each in found if isinstance(each, Exercise)],
        [each for each in found if isinstance(each, SkippedQuestion)],
    )


def is_question_table(path: Path, encoding: str | None) -> bool:
    """Whether it is a spreadsheet with a header that names questions and their answers."""
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        return False
    try:
        data = read_bytes(path, MAX_FILE_BYTES)
        if data.startswith(_ZIP):
            tables = _workbook(data)
        else:
            tables = [delimited.read_delimited(CourseFile(data, encoding=encoding).text())]
    except (FileFault, UnreadableFile):
        return False  # whoever reads it says why
    return any(each.header and heads_a_quiz(each.rows[each.header[0]].cells) for each in tables)


def _workbook(data: bytes) -> list[Sheet]:
    from satchel.tutor.question_files.workbook import read_workbook  # openpyxl loads slowly

    return read_workbook(data)


def _read(suffix: str, data: bytes, encoding: str | None) -> Iterator[Outcome]:
    if suffix not in SUFFIXES:
        fix = _HOW_TO_SAVE.get(suffix, f"Save it as one of: {', '.join(SUFFIXES)}.")
        raise FileFault("unsupported", f"questions cannot be read from this kind of file. {fix}")
    if len(data) > MAX_FILE_BYTES:
        raise too_large(f"{MAX_FILE_BYTES // MIB} MiB")
    if data.startswith(_COMPOUND_FILE):
        raise FileFault(
            "protected",
            "the file has a password or is an old .xls or .doc. Save it as .xlsx or as plain text,"
            " without a password.",
        )
    if data.startswith(_ZIP):
        return sheets.read_sheets(_workbook(data))
    return _read_text(suffix, CourseFile(data, encoding=encoding).text())


def _read_text(suffix: str, text: str) -> Iterator[Outcome]:
    """Moodle, Anki and Excel all save as .txt, so the content decides."""
    if not text.strip():
        return iter(())
    if text.count("\n") > MAX_FILE_LINES:
        raise too_large(f"{MAX_FILE_LINES:,} lines")
    for start, (kind, fix) in _DISGUISED.items():
        if start.match(text):
            raise FileFault("unsupported", f"the file is {kind}, whatever its name says. {fix}")
    if anki.has_headers(text):
        return anki.read_anki(text)
    sheet = delimited.read_delimited(text)
    if suffix in (".csv", ".tsv", ".xlsx") or (suffix == ".txt" and sheet.opens_with_header):
        return sheets.read_sheets([sheet])
    as_gift, as_aiken = gift.count_questions(text), aiken.count_questions(text)
    if as_aiken > as_gift or suffix == ".aiken":
        return aiken.read_aiken(text)
    if as_gift or suffix == ".gift":
        return gift.read_gift(text)
    if sheet.header:
        return sheets.read_sheets([sheet])
    if _ENDS_IN_BRACES.search(text):
        return gift.read_gift(text)
    if _TWO_CHOICES.search(text):
        return aiken.read_aiken(text)
    if sheet.separator == "\t":
        return anki.read_anki(text)  # as Quizlet and older Ankis save cards
    raise FileFault(
        "empty",
        "the file holds no question. Write each as GIFT, with its answers in { }, or as Aiken,"
        " with lettered choices and an ANSWER: line.",
    )
