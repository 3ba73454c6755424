"""Key figures: measurements, shares, sums of money, counts and years."""

import re
from dataclasses import replace

from satchel.tutor.writing.blanks import Blank
from satchel.tutor.writing.sentences import UNSPACED, Excerpt, Sentence
from satchel.tutor.writing.wordlists import FUNCTION_WORDS, LABELS, MONTHS

_MEASURED, _SHARE, _YEAR, _COUNTED = 6.5, 5.5, 5.0, 4.5  # what each is worth

_NUMERAL = re.compile(
    r"(?=[-\u2212\d])(?<![A-Za-z\d.,:/\u2013—~-])[-\u2212]?"
    r"(?:\d{1,3}(?:[, .]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)?)"
    r"(?: ?[\u00d7x] ?10[⁻⁰¹²³⁴-⁹]+)?(?![\d:/$\u2013—½¼¾-]|[.,]\d)"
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
    r" ((?:[mb]|tr)illion|people|men|women|children|degrees|[a-zà-ÿ]{2,}(?<![su])s)\b"
    r"| ?([万亿个名次种人米天岁倍分]|公[里斤顷]|千[米克]|小时|英[里尺]|美元|平方)"
)
_BEFORE_YEAR = re.compile(r"(?i)\b(?:in|since|until|en|desde|hasta|depuis|seit|nel|em|в) (\w+ )?$")
_RANGE_START = re.compile(r" ?(?:to|and|or|a|al|y|o|[-\u2013至到~]) ?[$£€]?\d")
_SECOND_OF_TWO = re.compile(
    r"\d(?:\S{0,3} ?(?:to|and|or|al?|y|o|[-\u2013至到~]) ?[$£€]?|[^,]{0,12}[(\uff08])$"
)
_LABELLED = re.compile(rf"(?:[^{UNSPACED}] [A-Z][\w.]* |第 ?)$")
_MOST_FIGURES = 4  # in a sentence; with more it is a record, of which no one figure is the point
_LOOK_BACK = 30  # characters


def key_figures(sentence: Sentence, excerpt: Excerpt) -> list[Blank]:
    text = sentence.text
    numerals = list(_NUMERAL.finditer(text))
    if not 0 < len(numerals) <= _MOST_FIGURES:
        return []
    found = []
    for numeral in numerals:
        before = text[: numeral.start()][-_LOOK_BACK:]
        paired = _SECOND_OF_TWO.search(before) or _RANGE_START.match(text, numeral.end())
        if not paired and (blank := _blank(numeral, before, excerpt.language)):
            found.append(replace(blank, worth=blank.worth - (len(numerals) - 1) / 2))
    # Several measurements at once are the data of an example.
    measured = sum(bool(_UNIT.search(blank.answers[0])) for blank in found)
    return [blank for blank in found if blank.answers[0].split()[0] != "1"] if measured < 2 else []


def _blank(numeral: re.Match[str], before: str, language: str) -> Blank | None:
    """A unit that can be converted goes into the gap. Any other stays, and may be typed too."""
    text, digits, end = numeral.string, numeral[0], numeral.end()
    answers = [digits]
    if _is_year(numeral, before):
        worth = _YEAR
    elif share := _PERCENT.match(text, end):
        worth, answers = _SHARE, [digits, digits + share[0]]
    elif before.endswith(("$", "£", "€")):
        worth = _COUNTED
    elif _LABELLED.search(before) or not LABELS.isdisjoint(before.lower().split()[-1:]):
        # As in "Windows 10 users" and "article 12 applies".
        return None
    elif unit := _UNIT.match(text, end):
        worth, answers, end = _MEASURED, [digits + unit[0]], unit.end()
        if converted := _CONVERSION.match(text, end):
            end = converted.end()
    elif (thing := _COUNTED_THING.match(text, end)) and thing[1] not in FUNCTION_WORDS[language]:
        if _CONVERSION.match(text, thing.end()) or re.fullmatch(r"(?:1\d|20)\d\d", digits):
            return None
        worth, answers = _COUNTED, [digits, digits + thing[0]]
    else:
        return None
    return Blank(
        before=text[: numeral.start()],
        answers=tuple(answers),
        after=text[end:],
        worth=worth,
        kind="number",
        year=worth == _YEAR,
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
