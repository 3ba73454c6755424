"""A question a row, in a table with or without a header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from satchel.base.errors import InvalidInput
from satchel.documents.refusals import FileFault
from satchel.tutor.exercises import ARROW, Exercise, Kind, exercise, is_term, kind_of_typed
from satchel.tutor.question_files import cells, unheaded
from satchel.tutor.question_files.columns import Columns, Role
from satchel.tutor.question_files.keys import AnswerKey, Choices
from satchel.tutor.question_files.outcomes import Outcome, SkippedQuestion, outcome
from satchel.tutor.question_files.rows import Sheet, SheetRow

_OWN_LETTER = re.compile(r"\(?([A-Za-z])[.)]\s+")
_COURSE_UNIT = re.compile(r"\d.*|[A-Z][a-z]{3}.*|.* \d+|[Uu]\d+")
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

    def outcomes(self) -> Iterator[Outcome]:
        if self._unknown_header:
            reason = 'This seems to be a header. Head the columns "Question" and "Answer".'
            yield SkippedQuestion(self._unknown_header.line, reason)
        for row in self._rows:
            roles: tuple[Role, ...] = ("question", "answer", "choice", "choices", "wrong")
            written = any(self._all(row, role) for role in roles)
            if written or row.fault or row.doubts.keys() & self._columns.used:
                yield outcome(row.line, self._exercise, row)

    def _units_are_of_numbers(self) -> bool:
        given = [(self._first(row, "unit"), self._first(row, "answer")) for row in self._rows]
        return all(
            kind_of_typed("", [answer]) == "number" and not _COURSE_UNIT.fullmatch(unit)
            for unit, answer in given
            if unit and answer
        )

    def _all(self, row: SheetRow, role: Role) -> list[str]:
        return [text for column in self._columns.roles.get(role, ()) if (text := row.cell(column))]

    def _first(self, row: SheetRow, role: Role) -> str:
        return next(iter(self._all(row, role)), "")

    def _choices(self, row: SheetRow) -> Choices:
        columns = self._columns.roles.get("choice", [])
        if all(column in self._columns.labels for column in columns):
            columns = sorted(columns, key=lambda column: self._columns.labels[column].zfill(2))
        texts = [row.cell(column) for column in columns] or cells.listed(
            self._first(row, "choices")
        )
        choices = {place: text for place, text in enumerate(texts) if text}
        own = {place: _OWN_LETTER.match(text) for place, text in choices.items()}
        if all(found and ord(found[1].upper()) - ord("A") == place for place, found in own.items()):
            return {place: _OWN_LETTER.sub("", text, count=1) for place, text in choices.items()}
        return choices

    def _checked(self, row: SheetRow) -> SheetRow:
        if row.fault:
            raise InvalidInput(row.fault)
        if self._separator and self._is_shifted(row):
            sign = {"\t": "tab", ",": "comma", ";": "semicolon"}.get(
                self._separator, self._separator
            )
            raise InvalidInput(
                f"The row has more cells than there are columns. Put a cell that holds a {sign} in"
                " double quotes."
            )
        used = self._columns.used
        if doubts := [row.doubts[column] for column in used if column in row.doubts]:
            raise InvalidInput(doubts[0])
        texts = [cells.as_typed(row.cell(n)) if n in used else "" for n in range(len(row.cells))]
        return SheetRow(row.line, texts)

    def _is_shifted(self, row: SheetRow) -> bool:
        """Whether a separator in the text has cut a cell in two."""
        if "".join(row.cells[self._width :]).strip():
            return True
        # An empty last column takes up the extra cell, but the sentence is seen to run on.
        question, rest, *_ = *row.cells[self._columns.roles["question"][0] :], "", ""
        runs_on = rest.startswith(" ") and not question.rstrip().endswith(("?", ".", " "))
        spaced = all(cell.startswith(" ") for cell in row.cells[1:] if cell)
        return runs_on and not spaced and (rest.endswith("?") or len(row.cells) > self._width)

    def _kind(self, row: SheetRow) -> Kind | None:
        named = self._first(row, "kind") if self._has_kinds else ""
        if named and not cells.kind_named(named):
            raise InvalidInput(
                f"There is no kind {named!r:.60}. Use choice, number, term, match or text."
            )
        return cells.kind_named(named)

    def _exercise(self, row: SheetRow) -> Exercise:
        row = self._checked(row)
        kind, written = self._kind(row), self._all(row, "answer")
        if not written and kind != "text":
            raise InvalidInput("The question has no answer. Fill it in.")
        choices, answers = self._offered(row, written, kind)
        tolerances: list[str] = []
        if choices:
            kind = "choice"
        else:
            answers, tolerances = self._typed(row, written, kind)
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
        given = {
            answer: cells.tolerance_of(cell, answer)
            for answer, cell in zip(answers, tolerances, strict=True)
            if cell
        }
        return replace(
            asked, options=tuple(replace(o, tolerance=given.get(o.text)) for o in asked.options)
        )

    def _offered(
        self, row: SheetRow, written: list[str], kind: Kind | None
    ) -> tuple[list[str], list[str]]:
        """The choices and the right ones among them, or nothing where the answer is typed."""
        if not written:
            return [], []
        if choices := self._choices(row):
            named = (*written, *self._all(row, "also"))
            return list(choices.values()), [
                t for each in named for t in self._key.picked(each, choices)
            ]
        if wrong := self._all(row, "wrong"):
            if len(self._columns.roles["wrong"]) == 1:
                wrong = cells.alternatives(wrong[0], "|" if "|" in wrong[0] else ";")
            right = [each for cell in written for each in cells.alternatives(cell)]
            # In the sheet's order, the right one would always come first.
            return sorted(
                right + wrong, key=lambda each: (bool(_REFERS_UP.match(each)), each.casefold())
            ), right
        if kind in (None, "choice"):
            answer = (
                {"T": "True", "F": "False"}.get(written[0].upper(), written[0])
                if kind
                else written[0]
            )
            if truths := cells.true_and_false(answer):
                return truths, [answer]
        return [], []

    def _typed(
        self, row: SheetRow, written: list[str], kind: Kind | None
    ) -> tuple[list[str], list[str]]:
        """The accepted answers, and the tolerance of each as it is written."""
        if written and (kind == "match" or written[0].count(f" {ARROW} ") > 1):
            pairs = cells.listed(written[0])
            if kind or all(each.count(ARROW) == 1 for each in pairs):
                return pairs, [""] * len(pairs)
        answers = [
            each
            for cell in (*written, *self._all(row, "also"))
            for each in cells.alternatives(cell)
        ]
        if self._columns.lists_answers:
            parts = [part for each in answers for part in cells.alternatives(each, ";")]
            answers = parts if all(map(is_term, parts)) else answers
        unit = self._first(row, "unit") if self._has_units else ""
        split = [cells.without_tolerance(each) for each in answers]
        return (
            [answer if answer.endswith(unit) else f"{answer} {unit}" for answer, _ in split],
            [tolerance or self._first(row, "tolerance") for _, tolerance in split],
        )
