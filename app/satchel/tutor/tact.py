"""Keeping a model's words from contradicting the mark that an answer already has."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from satchel.tutor import verdict_phrases as phrases
from satchel.tutor.elision import Elision

MAX_SENTENCE_CHARS = 600  # a longer one is judged in pieces, so that the reply keeps coming

_BOLD = "**"
_TRIMMINGS = r"""[.!?*_`"'”\u2019»)]*+(?: *+[\u2600-\u27bf\ufe0f\u200d\U0001f300-\U0001faff]++)*+"""
# An end needs the character after it, so it is the same end however the text is split.
_END = re.compile(
    rf"(?<!^\d)[.!?…]{_TRIMMINGS}(?=\n|\s+\S)|[。\uff01\uff1f]++{_TRIMMINGS}(?= *+[^ ])|(?=\n)"
)
_CLAUSE_BREAK = re.compile(rf"[,.](?!\d)|[;:!。(\u2013\u2014]| -+ |--|(?=\b{phrases.BUT}\b)")
_QUESTION = re.compile(r"\?\W*$")


class VerdictFilter:
    """Drops each sentence that passes another verdict on the answer, or any on a pending one."""

    def __init__(self, verdict: str) -> None:
        self.verdict = verdict
        self._held = ""
        self._shown = Elision()
        self._has_asked = False
        self._bold_written = self._bold_shown = False

    def feed(self, text: str) -> str:
        self._held += text
        shown = ""
        while True:
            space = len(self._held) - len(self._held.lstrip())
            self._shown.keep(self._take(space))
            if end := _END.search(self._held, 0, MAX_SENTENCE_CHARS):
                shown += self._judge(self._take(end.end()))
            elif len(self._held) >= MAX_SENTENCE_CHARS:
                shown += self._judge(self._take(MAX_SENTENCE_CHARS))
            else:
                return shown

    def finish(self) -> str:
        return self._judge(self._take(len(self._held))) + self._shown.finish()

    def _take(self, length: int) -> str:
        taken, self._held = self._held[:length], self._held[length:]
        return taken

    def _judge(self, sentence: str) -> str:
        """Bold that spans a dropped sentence and a kept one still opens and closes."""
        plain = _plain(sentence)
        fits = all(self.verdict in each for each in _passed(plain, self._has_asked))
        reopen = self._bold_written and not self._bold_shown
        self._bold_written ^= sentence.count(_BOLD) % 2 == 1
        self._has_asked |= bool(_QUESTION.search(plain))
        if fits:
            self._bold_shown = self._bold_written
            return self._shown.keep(_BOLD * reopen + sentence)
        self._shown.cut()
        close = self._bold_shown and not self._bold_written
        self._bold_shown &= not close
        return _BOLD * close


def _plain(sentence: str) -> str:
    decomposed = unicodedata.normalize("NFKD", sentence.casefold().replace("\u2019", "'"))
    return "".join(char for char in decomposed if unicodedata.category(char) != "Mn")


def _passed(sentence: str, has_asked: bool) -> Iterator[frozenset[str]]:
    """For each clause that passes a verdict, the marks that it would be true of."""
    clauses = _CLAUSE_BREAK.split(re.sub(r"^\W*\d\d?[.)] ", "", sentence))
    if _QUESTION.search(sentence):
        clauses.pop()
    qualified = re.search(rf"\b{phrases.BUT}\b", sentence)
    opening = True
    for clause in filter(None, map(_words, clauses)):
        opening |= bool(re.match(rf"{phrases.BUT} ", clause))
        # After a question of the model's own, "yes" and "no" answer that.
        if not (has_asked and re.fullmatch(phrases.YES_OR_NO, clause)):
            for marks, anywhere, at_opening in _patterns():
                if anywhere.match(clause) or (opening and at_opening.fullmatch(clause)):
                    yield marks | {"partial"} if qualified and "correct" in marks else marks
                    break
        opening = opening and bool(re.fullmatch(phrases.PREAMBLE, clause))


def _words(clause: str) -> str:
    words = " ".join(re.findall(r"[^\W_]+(?:'[^\W_]+)?", clause))
    for short, full in phrases.CONTRACTIONS.items():
        words = words.replace(short, full)
    return words


@cache
def _patterns() -> list[tuple[frozenset[str], re.Pattern[str], re.Pattern[str]]]:
    """A bare "right" may be a direction, so it counts only where it opens a sentence."""
    lead, stress = f"(?:{phrases.LEAD} ?){{0,3}}", f"(?:{phrases.STRESS} ?){{0,2}}"
    patterns = []
    for each in phrases.WORDINGS:
        graded = f"{stress}{phrases.ARTICLE}?{stress}{each.grades}(?: {phrases.WORK})?"
        anywhere = (
            f"{lead}(?:{phrases.SUBJECT} ?{graded}|{each.remarks})(?:$| {phrases.SEQUEL}\\b)"
            f"|{lead}{each.openings}"
        )
        at_opening = f"{lead}{stress}(?:{each.grades}|{each.cries})"
        patterns.append((each.marks, re.compile(anywhere), re.compile(at_opening)))
    return patterns
