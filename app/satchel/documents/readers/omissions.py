"""What a reader left out, counted so that each kind and place gives one warning."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from satchel.documents.readers import symbols

_MAX_PLACES = 5  # of one kind; with more, one warning covers the file
_MAX_QUOTE = 40  # characters


@dataclass(frozen=True, slots=True)
class Omission:
    """A kind of thing that is not read. The message counts it, and then gives `advice`."""

    singular: str
    plural: str
    advice: str
    fate: str = "left out"

    def message(self, count: int, example: str) -> str:
        subject = f"1 {self.singular} was" if count == 1 else f"{count:,} {self.plural} were"
        quoted = f" ({'the first is ' * (count > 1)}“{example}”)" if example else ""
        return f"{subject} {self.fate}{quoted}. {self.advice}"


STRUCK = Omission(
    "piece of struck-out text",
    "pieces of struck-out text",
    "Remove the line through any that still applies.",
)
PICTURE = Omission(
    "picture without a description",
    "pictures without a description",
    "Give alt text to any that the learner needs.",
)
FORMULA = Omission(
    "formula", "formulas", "Type each as an equation or in TeX.", "marked [formula] and not read"
)
EMBEDDED = Omission(
    "embedded object", "embedded objects", "Add each as a file of its own, or put it into words."
)
UNKNOWN_SYMBOL = Omission(
    "symbol",
    "symbols",
    "Type each again in an ordinary font.",
    f"not known and marked {symbols.UNKNOWN}",
)
GUESSED_SYMBOL = Omission(
    "symbol without its font",
    "symbols without their font",
    "Check the reading, or type each again in an ordinary font.",
    "read as Symbol or Wingdings",
)
NUMBERING = Omission(
    "list label",
    "list labels",
    "If the text refers to these labels, use letters or Roman numerals.",
    "written in digits, since the style is not known",
)
HIDDEN = Omission(
    "piece of hidden text", "pieces of hidden text", "Show any that the learner needs."
)
DELETION = Omission("tracked deletion", "tracked deletions", "Reject any that should stand.")
COMMENT = Omission("comment", "comments", "Move any that the learner needs into the text.")
MEDIA = Omission(
    "recording or embedded page",
    "recordings or embedded pages",
    "Add the text of each as a file of its own.",
)
# These keep a sentence from reading as if it were whole.
FORMULA_MARK, PICTURE_MARK = "[formula]", "[picture]"


class Omissions:
    def __init__(self) -> None:
        self.place = ""  # where the reader is, such as a heading or a slide
        self._counts: dict[Omission, Counter[str]] = {}
        self._examples: dict[tuple[Omission, str], str] = {}

    def add(self, kind: Omission, example: str = "", count: int = 1) -> None:
        if count:
            self._counts.setdefault(kind, Counter())[self.place] += count
            self._examples.setdefault((kind, self.place), _short(example))

    def legible(self, text: str, font: str = "") -> str:
        """`text` as it looks in `font`, with a count of the symbols that are in doubt."""
        drawn = symbols.in_font(text, font)
        self.add(UNKNOWN_SYMBOL, font, drawn.count(symbols.UNKNOWN) - text.count(symbols.UNKNOWN))
        if codes := symbols.PRIVATE_CODE.findall(drawn):
            signs = symbols.without_private_codes("".join(codes)).translate(_BULLETS)
            self.add(GUESSED_SYMBOL, signs[:1], len(signs))
        return symbols.without_private_codes(drawn)

    def report(self, warn: Callable[[str, str], None]) -> None:
        for kind, counts in self._counts.items():
            first = next(iter(counts))
            if len(counts) > _MAX_PLACES:
                places = f"{_short(first) or 'the start'} and {len(counts) - 1:,} more places"
                warn(places, kind.message(counts.total(), self._examples[kind, first]))
                continue
            for place, count in counts.items():
                warn(_short(place), kind.message(count, self._examples[kind, place]))


_BULLETS = str.maketrans("", "", " •▪➢❖")  # a wrong guess at these changes no meaning


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MAX_QUOTE else f"{text[: _MAX_QUOTE - 1]}…"
