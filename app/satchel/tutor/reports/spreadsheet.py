"""The report on a class as CSV."""

import csv
import io

from satchel.base.text import without_controls
from satchel.tutor.reports.records import ClassReport, LearnerReport

_COLUMNS = ("learner", "shared", "mastery", "attempts", "pending", "last_seen", "gaps")
_MAX_CELL_CHARS = 32_000  # Excel spills a longer one into the next row
_FORMULA_STARTS = "=+-@\uff1d\uff0b\uff0d\uff20"  # East Asian versions take the wide ones too


def as_csv(report: ClassReport) -> str:
    """It starts with a byte-order mark, without which Excel misreads UTF-8."""
    out = io.StringIO(newline="")
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow([*_COLUMNS, *map(_text, report.steps)])
    writer.writerows(_row(each, len(report.steps)) for each in report)
    return "\ufeff" + out.getvalue()


def _row(learner: LearnerReport, steps: int) -> list[object]:
    if learner.mastery is None or learner.last_seen is None:
        return [_text(learner.learner), "no", *[""] * (len(_COLUMNS) - 2 + steps)]
    return [
        _text(learner.learner),
        "yes",
        f"{learner.mastery:.0%}",
        learner.attempts,
        learner.pending,
        learner.last_seen.replace(tzinfo=None).isoformat(" ", "seconds"),
        ", ".join(map(_text, learner.gaps))[:_MAX_CELL_CHARS],
        *(f"{step.mastery:.0%}" if step.attempts else "" for step in learner.steps[:steps]),
    ]


def _text(text: str) -> str:
    """An apostrophe keeps it text, also where a spreadsheet splits the line at semicolons."""
    parts = " ".join(without_controls(text).split()).split(";")
    return ";".join(
        "'" * part.lstrip(' "').startswith(tuple(_FORMULA_STARTS)) + part for part in parts
    )
