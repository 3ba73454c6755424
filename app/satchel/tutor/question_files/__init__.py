"""Teachers' question files in, exercises out, and back. Pure functions that know no database.

`files` tells the formats apart. `gift`, `aiken` and `anki` each read one. `delimited` and
`workbook` give rows of cells, in which `columns` finds the header and `sheets` the questions.
"""

from satchel.tutor.question_files.anki import to_anki
from satchel.tutor.question_files.files import (
    MAX_FILE_BYTES,
    MAX_FILE_QUESTIONS,
    SUFFIXES,
    is_question_table,
    read_questions,
)
from satchel.tutor.question_files.gift_export import to_gift
from satchel.tutor.records import SkippedQuestion

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_FILE_QUESTIONS",
    "SUFFIXES",
    "SkippedQuestion",
    "is_question_table",
    "read_questions",
    "to_anki",
    "to_gift",
]
