"""Teachers' question files in, exercises out, and back. Pure functions that know no database."""

import csv
import html
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from satchel.base.errors import InvalidInput
from satchel.base.text import Undecodable, decode
from satchel.documents import UnreadableFile
from satchel.tutor.exercises import Exercise, exercise

SUFFIXES: tuple[str, ...] = (".gift", ".txt", ".csv", ".tsv", ".xlsx")
MAX_FILE_BYTES = 10 << 20


@dataclass(frozen=True)
class SkippedQuestion:
    line: int
    reason: str


def read_questions(
    name: str, data: bytes, encoding: str | None = None
) -> tuple[list[Exercise], list[SkippedQuestion]]:
    try:
        text = decode(data, encoding).replace("\r\n", "\n")
    except Undecodable as error:
        raise UnreadableFile(Path(name), "encoding", f"{error}. Save it as UTF-8.") from None
    drafts: list[tuple[int, str, list[str], list[str]]] = []
    if name.endswith((".csv", ".tsv")):
        rows = csv.reader(io.StringIO(text), delimiter="," if name.endswith(".csv") else "\t")
        drafts = [(n, row[0], row[1:2], []) for n, row in enumerate(rows, 1) if row and n > 1]
    else:
        for found in re.finditer(r"(?m)^(?:::.*?::)?(.+?)\{#?([^}]*)\}", text):
            parts = re.findall(r"([=~]?)([^=~]+)", found[2].strip())
            right = [each for sign, each in parts if sign != "~"]
            choices = [each for _, each in parts] if "~" in found[2] else []
            drafts.append((text.count("\n", 0, found.start()) + 1, found[1], right, choices))
    added, skipped = [], []
    for line, prompt, answers, choices in drafts:
        try:
            added.append(exercise(prompt, answers, choices=choices))
        except InvalidInput as error:
            skipped.append(SkippedQuestion(line, str(error)))
    if not drafts:
        raise UnreadableFile(Path(name), "empty", "it holds no question. Check the file.")
    return added, skipped


def to_gift(exercises: Iterable[Exercise]) -> str:
    return "".join(
        f"{each.prompt} {{"
        + " ".join(f"{'=' if o.credit > 0 else '~'}{o.text}" for o in each.options)
        + "}\n\n"
        for each in exercises
    )


def to_anki(exercises: Iterable[Exercise], deck: str) -> str:
    cards = (f"{html.escape(e.prompt)}\t{html.escape('; '.join(e.answers))}\n" for e in exercises)
    return f"#separator:tab\n#html:true\n#deck:{deck}\n" + "".join(cards)
