"""Cutting a GIFT file into its questions, also where blank lines or braces are amiss."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

CATEGORY = re.compile(r"(?i)\s*\$CATEGORY\s*:")

# An escaped character stands as a non-character, which decoded text never holds, until the
# question is taken apart.
_ESCAPED = "\\:#=~{}n"
_MASKS = {character: chr(0xFDD0 + index) for index, character in enumerate(_ESCAPED)}
_UNMASK = str.maketrans("".join(_MASKS.values()), _ESCAPED.replace("n", "\n"))
_MASK_BRACES = str.maketrans({brace: _MASKS[brace] for brace in "{}"})
_ESCAPE = re.compile(r"\\([\\:#=~{}n])")
_TEX_GROUPS = re.compile(
    rf"(?:\^|(?<!_)_|[\\{_MASKS[_ESCAPED[0]]}][A-Za-z]+)(?:\{{[^{{}}=~#]+\}})+"
)
_TEX_DEPTH = 3
_TRAILING_COMMENT = re.compile(r"(?<=\})\s+//.*")
_ANSWER_SIGNS = ("=", "~", "#", "}")
_ANSWERS = re.compile(r"(?i)\{\s*(?:[=~#}]|(?:T|F|TRUE|FALSE)\s*[#}]|[^{}\n]*\}\.?\s*$)")
_TITLE_ALONE = re.compile(r"\s*::(?:(?!::).)*::\s*")


@dataclass(slots=True)
class GiftSection:
    """A question, a description or a category, with its escapes masked."""

    line: int
    comments: list[str]
    lines: list[str] = field(default_factory=list)
    open_braces: int = 0
    has_braces: bool = False
    has_answers: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()

    def add(self, line: str) -> None:
        self.lines.append(line)
        self.has_braces |= "{" in line
        self.open_braces = max(0, self.open_braces + line.count("{") - line.count("}"))
        # Braces around code in a prompt are no answers, and end no question.
        self.has_answers |= bool(_ANSWERS.search("\n".join(self.lines[-2:])))


def unmasked(text: str) -> str:
    return text.translate(_UNMASK)


def gift_sections(text: str) -> Iterator[GiftSection]:
    lines = text.split("\n")
    masked = ["" if _is_comment(line) else _masked(line) for line in lines]
    ahead = _braces_ahead(lines, masked)
    section: GiftSection | None = None
    comments: list[str] = []
    after_blank = False
    for index, line in enumerate(masked):
        if _is_comment(lines[index]):
            comments.append(lines[index].strip())
        elif not line.strip():
            after_blank = True
        else:
            if section is None or _starts_anew(section, line.strip(), after_blank, ahead[index]):
                if section:
                    yield section
                section = GiftSection(index + 1, comments)
            section.add(line)
            comments, after_blank = [], False
    if section:
        yield section


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("//")


def _masked(line: str) -> str:
    line = _ESCAPE.sub(lambda escape: _MASKS[escape[1]], line)
    for _ in range(_TEX_DEPTH if "{" in line else 0):  # few teachers escape x^{2} or \frac{1}{2}
        line = _TEX_GROUPS.sub(lambda groups: groups[0].translate(_MASK_BRACES), line)
    return _TRAILING_COMMENT.sub("", line)


def _braces_ahead(lines: list[str], masked: list[str]) -> list[bool]:
    """For each line, whether it leads up to an opening brace, as the lines of a prompt do."""
    ahead, leads = [], False
    for line, text in zip(reversed(lines), map(str.strip, reversed(masked)), strict=True):
        if "{" in text.partition("}")[0]:
            leads = True
        elif not line.strip() or "}" in text or text.startswith(_ANSWER_SIGNS):
            leads = False
        ahead.append(leads)
        leads &= not text.startswith("::")
    return ahead[::-1]


def _starts_anew(section: GiftSection, line: str, after_blank: bool, leads: bool) -> bool:
    last = section.lines[-1].rstrip()
    if CATEGORY.match(line) or CATEGORY.match(last) or line.startswith("::"):
        return True
    if section.open_braces:
        in_answers = line.startswith(_ANSWER_SIGNS) or (last.endswith("{") and not leads)
        return not in_answers and (after_blank or leads)
    if after_blank:
        awaited = line.startswith("{") or _TITLE_ALONE.fullmatch(last)
        return section.has_braces or not awaited
    runs_on = line[0].islower() and not (last.endswith(tuple("}.?!")) and "{" in line)
    return section.has_answers and leads and not runs_on
