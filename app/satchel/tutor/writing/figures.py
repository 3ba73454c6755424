"""Key figures: measurements, shares, sums of money, counts and years."""

import re
from collections.abc import Iterator

from satchel.tutor.writing.blanks import Blank
from satchel.tutor.writing.sentences import UNSPACED, Reading, Sentence
from satchel.tutor.writing.wordlists import FUNCTION_WORDS, MONTHS

_MEASURED, _SHARE, _YEAR, _COUNTED = 6.5, 5.5, 5.0, 4.5  # what each is worth

_NUMERAL = re.compile(
    r"(?=[-\u2212\d])(?<![A-Za-z\d.,:/\u2013—~-])[-\u2212]?"
    r"(?:\d{1,3}(?:[, .]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)?)"
    r"(?: ?[\u00d7x] ?10[⁻⁰¹²³⁴-⁹]+)?(?![\d:/\u2013—½¼¾-]|[.,]\d)"
)
_SYMBOL = (
    r"(?:[kcmnµμMG]?(?:m|g|s|L|l|N|J|W|V|Pa|Hz|eV|mol)|°[CF]|° [CF]|[kMGT]B|K|Ω|kWh|kcal|mph|ft|mi"
    r"|lb|h|min|ha|atm|dB|ppm)[²³]?"
)
_UNIT = re.compile(
    rf"(?: ?(?!s\b){_SYMBOL}| s)(?:[/·⋅]{_SYMBOL})*(?![A-Za-zÀ-ÿ\d'\u2019/-])"
    r"| (?:(?:kilo|centi|milli)?(?:met(?:re|er)s|grams|lit(?:re|er)s|watts|joules)|newtons|volts"
    r"|miles|feet|inches|degrees (?:Celsius|Fahrenheit))(?: per (?:second|hour)(?: squared)?)?\b"
)
_CONVERSION = re.compile(r" ?[(\uff08][^()]{0,12}\d[^()]{0,25}[)\uff09]")
_PERCENT = re.compile(r" ?(?:%|per ?cent\b|por ciento)")
_COUNTED_THING = re.compile(
    r" ((?:[mb]|tr)illion|people|men|women|children|degrees|[a-zà-ÿ]{2,}s)\b"
    r"| ?([万亿个名次种人米天岁倍分]|公[里斤顷]|千[米克]|小时|英[里尺]|美元|平方)"
)
_BEFORE_YEAR = re.compile(r"(?i)\b(?:in|since|until|en|desde|hasta|depuis|seit|nel|em|в) (\w+ )?$")
_RANGE_START = re.compile(r" ?(?:to|and|or|a|y|o|[-\u2013至到~]) ?[$£€]?\d")
_RANGE_END = re.compile(r"\d\S{0,3} ?(?:to|and|or|a|y|o|[-\u2013至到~]) ?[$£€]?$")
_LABELLED = re.compile(rf"(?:[^{UNSPACED}] [A-Z][\w.]* |第 ?)$")
_LOOK_BACK = 30  # characters


def key_figures(sentence: Sentence, reading: Reading) -> Iterator[Blank]:
    text = sentence.text
    numerals = list(_NUMERAL.finditer(text))
    for numeral in numerals:
        before = text[: numeral.start()][-_LOOK_BACK:]
        if _RANGE_END.search(before) or _RANGE_START.match(text, numeral.end()):
            continue
        # A sentence that is full of figures is a record, of which no one figure is the point.
        if blank := _blank(numeral, before, reading.language, crowding=(len(numerals) - 1) / 2):
            yield blank


def _blank(numeral: re.Match[str], before: str, language: str, crowding: float) -> Blank | None:
    """A unit that can be converted goes into the gap. Any other stays, and may be typed too."""
    text, digits, end = numeral.string, numeral[0], numeral.end()
    answers, exact = [digits], False
    if _is_year(numeral, before):
        worth, exact = _YEAR, True
    elif share := _PERCENT.match(text, end):
        worth, answers = _SHARE, [digits, digits + share[0]]
    elif before.endswith(("$", "£", "€")):
        worth = _COUNTED
    elif _LABELLED.search(before):  # as in "Windows 10 users"
        return None
    elif unit := _UNIT.match(text, end):
        worth, answers, end = _MEASURED, [digits + unit[0]], unit.end()
        if converted := _CONVERSION.match(text, end):
            end = converted.end()
    elif (thing := _COUNTED_THING.match(text, end)) and thing[1] not in FUNCTION_WORDS[language]:
        if _CONVERSION.match(text, thing.end()) or re.fullmatch(r"1|(?:1\d|20)\d\d", digits):
            return None
        worth, answers = _COUNTED, [digits, digits + thing[0]]
    else:
        return None
    return Blank(
        before=text[: numeral.start()],
        answers=tuple(answers),
        after=text[end:],
        worth=worth - crowding,
        kind="number",
        exact=exact,
    )


def _is_year(numeral: re.Match[str], before: str) -> bool:
    after = numeral.string[numeral.end() :]
    if not re.fullmatch(r"(?:1\d|20)\d\d", numeral[0]) or after[:1] == "s":
        return False
    if after.lstrip().startswith("年"):
        return "年代" not in after[:3]
    if lead := _BEFORE_YEAR.search(before):
        return not lead[1] or lead[1].strip().lower() in MONTHS
    return bool(re.search(r"[A-Z][a-z]+ \d\d?, $|\d [A-Z][a-z]+ $|\d de \w+ de $", before))
