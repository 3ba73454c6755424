"""Reasoning with only a closing tag, since the server's template opened it in the prompt.

Nothing tells it from an answer until that tag comes. So text is passed on at once, as what it
probably is, and a wrong guess is taken back.
"""

import re
from collections.abc import Iterator

from satchel_models.backend import Finish, Piece, Reasoning, Retraction, Text
from satchel_models.reasoning import THINKING_TAGS, begun_tag

HABITUAL = 2  # replies in a row that began so, after which the next is expected to

_OPENING_OF = {closing: opening for opening, closing in THINKING_TAGS.items()}
_CLOSING = re.compile("|".join(map(re.escape, _OPENING_OF)))
_FENCE = re.compile(r"^[ \t>]*(?:[-*+] |\d+[.)] )?(`{3,}(?!.*`)|~{3,})", re.MULTILINE)
_CODE_SPAN = re.compile(r"(?<!`)(`++).*?(?<!`)\1(?!`)")
_QUOTES = r"[\"'*_(\[\u2018\u201c\u201e\xab]"
_MID_SENTENCE = re.compile(
    rf"""(?: [^\s.!?\u2026\u3002\uff01\uff1f][ ]+    # after a word and a space
           | (?:^|\s){_QUOTES}+                      # after an opening quote
           | [\u300c\u3040-\u9fff\uff08\uff1a]{_QUOTES}*  # where there are no spaces
           | <code>
         )$""",
    re.VERBOSE,
)
_SENTENCE_GOES_ON = re.compile(r" [a-z]|[,.;)]")
_CONTEXT = 20  # characters before a tag, by which its place in a sentence is judged


class UnopenedReasoning:
    """Sorts the replies of one model, and learns whether they begin with such reasoning."""

    def __init__(self) -> None:
        self._streak = 0

    def split(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        """Takes what `split_reasoning` gives."""
        reply = _Sorter(Reasoning if self._streak >= HABITUAL else Text)
        for piece in pieces:
            if isinstance(piece, Text):
                yield from reply.feed(piece.text)
                continue
            if isinstance(piece, Finish):
                yield from reply.finish(whole=piece.reason == "stop")
                if reply.closed or piece.reason == "stop":
                    self._streak = self._streak + 1 if reply.closed and not reply.apart else 0
            else:
                reply.note_reasoning()
            yield piece


class _Sorter:
    """Holds back only what may be the tag, and the white space after it."""

    def __init__(self, guess: type[Text | Reasoning]) -> None:
        self.closed = False
        self.apart = False  # the model marks its reasoning in another way
        self._guess = guess
        self._given = ""
        self._held = ""

    def note_reasoning(self) -> None:
        if not self._given:
            self.apart, self._guess = True, Text

    def feed(self, text: str) -> Iterator[Piece]:
        if self.closed:
            yield Text(text)
            return
        self._held += text
        while tag := _CLOSING.search(self._held):
            yield from self._give(tag.start())
            after = self._held.removeprefix(tag[0])
            if not self._is_mention(tag[0], after):
                if answer := after.lstrip():
                    yield from self._close(tag[0], answer)
                return
            yield from self._give(len(tag[0]))
        yield from self._give(len(self._held) - len(begun_tag(self._held, _OPENING_OF)))

    def finish(self, *, whole: bool) -> Iterator[Piece]:
        """A whole reply in which nothing follows a closing tag is all answer."""
        yield from self._give(len(self._held))
        if whole and self._given and self._guess is Reasoning and not self.closed:
            yield from (Retraction(), Text(self._given))

    def _give(self, length: int) -> Iterator[Piece]:
        text, self._held = self._held[:length], self._held[length:]
        if text:
            self._given += text
            yield self._guess(text)

    def _close(self, tag: str, answer: str) -> Iterator[Piece]:
        self.closed, self._held = True, ""
        if self._guess is Text and self._given.strip():
            yield from (Retraction(f"{tag}\n\n"), Reasoning(self._given))
        yield Text(answer)

    def _is_mention(self, tag: str, after: str) -> bool:
        before = self._given
        if _SENTENCE_GOES_ON.match(after):
            return True
        if self.apart:  # some servers then leave the tag at the start of the answer
            return bool(before.strip())
        if self._guess is Text and _OPENING_OF[tag] in _CODE_SPAN.sub("", before):
            return True
        line = before.rpartition("\n")[2]
        return bool(_MID_SENTENCE.search(line[-_CONTEXT:])) or _in_code(before, line)


def _in_code(text: str, last_line: str) -> bool:
    fence = ""
    for mark in _FENCE.findall(text):
        if not fence:
            fence = mark
        elif mark.startswith(fence):
            fence = ""
    indented = last_line.startswith(("    ", "\t"))
    return bool(fence) or indented or "`" in _CODE_SPAN.sub("", last_line)
