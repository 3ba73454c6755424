"""A question a row, in a table with or without a header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from satchel.base.errors import InvalidInput
from satchel.documents.refusals import FileFault
from satchel.tutor.exercises import ARROW, Exercise, Kind, exercise, is_term, kind_of_typed
from satchel.tutor.question_files import cells, unheaded
from satchel.tutor.question_files.columns import Columns, Role
from satchel.tutor.question_files.keys import AnswerKey, Choices
from satchel.tutor.question_files.outcomes import Outcome, outcome
from satchel.tutor.question_files.rows import Sheet, SheetRow
from satchel.tutor.records import SkippedQuestion

_OWN_LETTER = re.compile(r"\(?([A-Za-z])[.)]\s+")
_COURSE_UNIT = re.compile(r"\d.*|[A-Z][a-z]{3}.*|.* \d+|[Uu]\d+")
_TOTAL = re.compile(r"(?i)(?:grand )?totals?:?|sum:?")
_SEPARATOR_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon"}
_REFERS_UP = re.compile(r"(?i)(?:all|none|both) of (?:the above|these)")


def read_sheets(sheets: Sequence[Sheet]) -> Iterator[Outcome]:
    tables: list[_QuestionTable | FileFault] = []
    for sheet in sheets:
        sheet.check_size()
        try:
            tables.append(_QuestionTable(sheet))
        except FileFault as fault:
            tables.append(fault)
    faults = [each for each in tables if isinstance(each, FileFault)]
    if faults and len(faults) == len(tables):
        raise faults[0]
    for sheet, table in zip(sheets, tables, strict=True):
        where = f"Sheet {sheet.name!r}: " if len(sheets) > 1 else ""
        if isinstance(table, FileFault):
            yield SkippedQuestion(sheet.rows[0].line, f"{where}{table}")
            continue
        for each in table.outcomes():
            yield each if isinstance(each, Exercise) else replace(each, reason=where + each.reason)


class _QuestionTable:
    def __init__(self, sheet: Sheet) -> None:
        self._separator = sheet.separator
        self._unknown_header: SheetRow | None = None
        if sheet.header:
            position, self._columns = sheet.header
            header = sheet.rows[position].cells
            self._rows = [row for row in sheet.rows[position + 1 :] if row.cells != header]
            self._width = len(header)
        else:
            self._rows = unheaded.without_titles(sheet.rows)
            question, answer = unheaded.question_and_answer(self._rows)
            self._columns = Columns({"question": [question], "answer": [answer]})
            self._width = max(question, answer) + 1
            if unheaded.opens_with_unknown_header(self._rows, question):
                self._unknown_header, *self._rows = self._rows
        if self._columns.fault:
            raise FileFault("unsupported", self._columns.fault)
        keys = ((self._first(row, "answer"), self._choices(row)) for row in self._rows)
        self._key = AnswerKey(keys, self._columns.labels.values())
        # "Type" may as well be a level of thinking, and "Unit" a part of the course.
        self._has_kinds = any(cells.kind_named(self._first(row, "kind")) for row in self._rows)
        self._has_units = self._units_are_of_numbers()
        lengths = Counter(len(row.cells) for row in self._rows)
        self._usual_length = min(lengths, key=lambda each: (-lengths[each], each), default=0)
        self._decimal_marks = cells.decimal_marks(
            cell for row in self._rows for cell in self._all(row, "answer", "tolerance")
        )

    def outcomes(self) -> Iterator[Outcome]:
        if self._unknown_header:
            reason = 'This seems to be a header. Head the columns "Question" and "Answer".'
            yield SkippedQuestion(self._unknown_header.line, reason)
        for row in self._rows:
            written = self._all(row, "question", "answer", "choice", "choices", "wrong")
            if written or row.fault or row.doubts.keys() & self._columns.used:
                yield outcome(row.line, self._exercise, row)

    def _units_are_of_numbers(self) -> bool:
        given = [(self._first(row, "unit"), self._first(row, "answer")) for row in self._rows]
        return all(
            kind_of_typed("", [answer]) == "number" and not _COURSE_UNIT.fullmatch(unit)
            for unit, answer in given
            if unit and answer
        )

    def _all(self, row: SheetRow, *roles: Role) -> list[str]:
        columns = (column for role in roles for column in self._columns.roles.get(role, ()))
        return [text for column in columns if (text := row.cell(column))]

    def _first(self, row: SheetRow, role: Role) -> str:
        return next(iter(self._all(row, role)), "")

    def _choices(self, row: SheetRow) -> Choices:
        columns = self._columns.roles.get("choice", [])
        if all(column in self._columns.labels for column in columns):
            columns = sorted(columns, key=lambda column: self._columns.labels[column].zfill(2))
        texts = [row.cell(column) for column in columns]
        texts = texts or cells.listed(self._first(row, "choices"))
        choices = {place: text for place, text in enumerate(texts) if text}
        own = {place: _OWN_LETTER.match(text) for place, text in choices.items()}
        if all(found and ord(found[1].upper()) - ord("A") == place for place, found in own.items()):
            return {place: _OWN_LETTER.sub("", text, count=1) for place, text in choices.items()}
        return choices

    def _checked(self, row: SheetRow) -> SheetRow:
        if row.fault:
            raise InvalidInput(row.fault)
        if self._separator and self._is_shifted(row):
            sign = _SEPARATOR_NAMES.get(self._separator, self._separator)
            raise InvalidInput(
                f"The row has more cells than there are columns. Put a cell that holds a {sign} in"
                " double quotes."
            )
        if row is self._rows[-1] and _TOTAL.fullmatch(self._first(row, "question")):
            raise InvalidInput("This seems to be a total. If it is a question, word it as one.")
        used = self._columns.used
        if doubts := [row.doubts[column] for column in used if column in row.doubts]:
            raise InvalidInput(doubts[0])
        texts = [cells.as_typed(row.cell(n)) if n in used else "" for n in range(len(row.cells))]
        return SheetRow(row.line, texts)

    def _is_shifted(self, row: SheetRow) -> bool:
        """Whether a separator in the text has cut a cell in two."""
        if "".join(row.cells[self._width :]).strip():
            return True
        # Empty columns can take up the extra cell. Then the row is long, or its sentence runs on.
        spaced = [cell.startswith(" ") for cell in row.cells[1:] if cell.strip()]
        runs_on = any(spaced) and not all(spaced)
        if len(row.cells) > self._width:
            return runs_on or (len(spaced) > 1 and len(row.cells) > self._usual_length)
        question, rest, *_ = *row.cells[self._columns.roles["question"][0] :], "", ""
        return runs_on and rest.startswith(" ") and rest.endswith("?") and "?" not in question

    def _kind(self, row: SheetRow) -> Kind | None:
        named = self._first(row, "kind") if self._has_kinds else ""
        if named and not cells.kind_named(named):
            raise InvalidInput(
                f"There is no kind {named!r:.60}. Use choice, number, term, match or text."
            )
        return cells.kind_named(named)

    def _exercise(self, row: SheetRow) -> Exercise:
        row = self._checked(row)
        kind = self._kind(row)
        if not self._first(row, "answer") and kind != "text":
            raise InvalidInput("The question has no answer. Fill it in.")
        choices, answers = self._offered(row, kind)
        tolerances: list[str] = []
        if choices:
            kind = "choice"
        else:
            answers, tolerances = self._typed(row, kind)
            if kind == "term" and not all(map(is_term, answers)):  # a "short answer" in sentences
                kind = "text"
        asked = exercise(
            self._first(row, "question"),
            answers,
            kind=kind,
            choices=choices,
            explanation=self._first(row, "explanation"),
            step=self._first(row, "step") or None,
        )
        if asked.kind != "number":
            return asked
        written_for = dict(zip(answers, tolerances, strict=True))
        options = (
            replace(each, tolerance=cells.tolerance_of(written_for[each.text], each.text))
            for each in asked.options
        )
        return replace(asked, options=tuple(options))

    def _offered(self, row: SheetRow, kind: Kind | None) -> tuple[list[str], list[str]]:
        """The choices and the right ones among them, or nothing where the answer is typed."""
        if not (answer := self._first(row, "answer")):
            return [], []
        named = self._all(row, "answer", "also")
        if choices := self._choices(row):
            right = [text for cell in named for text in self._key.picked(cell, choices)]
            return list(choices.values()), right
        if wrong := self._all(row, "wrong"):
            if len(self._columns.roles["wrong"]) == 1:
                wrong = cells.alternatives(wrong[0], "|" if "|" in wrong[0] else ";")
            right = [text for cell in named for text in cells.alternatives(cell)]
            return sorted(right + wrong, key=_giving_nothing_away), right
        if kind == "choice":
            answer = {"T": "True", "F": "False"}.get(answer.upper(), answer)
        return cells.true_and_false(answer) if kind in (None, "choice") else [], [answer]

    def _typed(self, row: SheetRow, kind: Kind | None) -> tuple[list[str], list[str]]:
        """The accepted answers, and the tolerance of each as it is written."""
        first = self._first(row, "answer")
        if kind == "match" or first.count(f" {ARROW} ") > 1:
            pairs = cells.listed(first)
            if kind or all(each.count(ARROW) == 1 for each in pairs):
                return pairs, [""] * len(pairs)
        written = self._all(row, "answer", "also")
        answers = [text for cell in written for text in cells.alternatives(cell)]
        if self._columns.lists_answers:
            parts = [part for each in answers for part in cells.alternatives(each, ";")]
            answers = parts if all(map(is_term, parts)) else answers
        split = [cells.without_tolerance(each) for each in answers]
        return (
            [self._quantity(row, answer) for answer, _ in split],
            [tolerance or self._first(row, "tolerance") for _, tolerance in split],
        )

    def _quantity(self, row: SheetRow, answer: str) -> str:
        """A number in plain digits and with its unit. Any other answer stays as it is."""
        if kind_of_typed("", [number := cells.narrowed(answer)]) != "number":
            return answer
        number = cells.without_doubt(number, self._decimal_marks, self._separator)
        unit = self._first(row, "unit") if self._has_units else ""
        return number if number.endswith(unit) else f"{number} {unit}"


def _giving_nothing_away(choice: str) -> tuple[bool, str]:
    """In the sheet's order, the right choice would always come first."""
    return bool(_REFERS_UP.match(choice)), choice.casefold()
