# ruff: noqa: RUF001
"""The label of a list item: its number, written in the list's style."""

import re
from string import ascii_lowercase

# A style is named as in CSS. These are the names that HTML, ODF, Word and PowerPoint have for them.
_SYNONYMS = {
    "lower-alpha": "a lower-latin lowerLetter alphaLc",
    "upper-alpha": "A upper-latin upperLetter alphaUc",
    "lower-roman": "i lowerRoman romanLc",
    "upper-roman": "I upperRoman romanUc",
    "decimal": "1 arabic arabicDb decimalHalfWidth decimalFullWidth decimalFullWidth2",
    "decimal-leading-zero": "01 decimalZero",
    "circled": "decimalEnclosedCircle decimalEnclosedCircleChinese circleNumDb circleNumWdWhite "
    "circleNumWdBlack",
    "lower-russian": "russianLower",
    "upper-russian": "russianUpper",
    "arabic-alpha": "arabicAlpha arabic1",
    "arabic-abjad": "arabicAbjad arabic2",
    "hebrew": "hebrew1",
    "hebrew-alpha": "hebrew2",
    "devanagari": "hindiNumbers hindiNum",
    "hindi-vowels": "hindiVowels hindiAlpha",
    "hindi-consonants": "hindiConsonants hindiAlpha1",
    "thai": "thaiNumbers thaiNum",
    "thai-alpha": "thaiLetters thaiAlpha",
    "katakana": "aiueo aiueoFullWidth",
    "katakana-iroha": "iroha irohaFullWidth",
    "hangul": "ganada",
    "hangul-consonant": "chosung",
    "cjk-decimal": "ideographDigital taiwaneseDigital koreanDigital2",
    "cjk-ideographic": "simp-chinese-informal trad-chinese-informal japanese-informal ea1Chs "
    "ea1Cht ea1JpnKor chineseCounting chineseCountingThousand japaneseCounting taiwaneseCounting "
    "taiwaneseCountingThousand",
    "cjk-heavenly-stem": "ideographTraditional",
    "cjk-earthly-branch": "ideographZodiac",
    "persian": "urdu",
}
_STYLES = {synonym: style for style, names in _SYNONYMS.items() for synonym in names.split()}
_ALPHABETS = {
    "alpha": ascii_lowercase,
    "greek": "αβγδεζηθικλμνξοπρστυφχψω",
    "russian": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "arabic-alpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "arabic-abjad": "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ",
    "hebrew-alpha": "אבגדהוזחטיכלמנסעפצקרשת",
    "hindi-vowels": "अआइईउऊऋऌऍऎएऐऑऒओऔ",
    "hindi-consonants": "कखगघङचछजझञटठडढणतथदधनपफबभमयरलवशषसह",
    "thai-alpha": "กขคงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ",
    "hiragana": "あいうえおかきくけこさしすせそたちつてとなにぬねのはひふへほまみむめもやゆよ",
    "hiragana-iroha": "いろはにほへとちりぬるをわかよたれそつねならむ",
    "katakana": "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨ",
    "katakana-iroha": "イロハニホヘトチリヌルヲワカヨタレソツネナラム",
    "hangul": "가나다라마바사아자차카타파하",
    "hangul-consonant": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "cjk-heavenly-stem": "甲乙丙丁戊己庚辛壬癸",
    "cjk-earthly-branch": "子丑寅卯辰巳午未申酉戌亥",
    "circled": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
}
_ZEROS = {
    "arabic-indic": "٠", "persian": "۰", "devanagari": "०", "bengali": "০", "gurmukhi": "੦",
    "gujarati": "૦", "oriya": "୦", "tamil": "௦", "telugu": "౦", "kannada": "೦", "malayalam": "൦",
    "thai": "๐", "lao": "໐", "tibetan": "༠", "myanmar": "၀", "khmer": "០",
}  # fmt: skip
_CHINESE = "〇一二三四五六七八九"
_NUMERALS = {
    "roman": "m1000 cm900 d500 cd400 c100 xc90 l50 xl40 x10 ix9 v5 iv4 i1",
    "hebrew": "ת400 ש300 ר200 ק100 צ90 פ80 ע70 ס60 נ50 מ40 ל30 כ20 יט19 יח18 יז17 טז16 טו15 "
    "י10 ט9 ח8 ז7 ו6 ה5 ד4 ג3 ב2 א1",
}
_LARGEST = 3999  # that is written in letters
# PowerPoint puts the punctuation in the style's name, as in `alphaLcParenR`.
_PUNCTUATION = {
    "ParenBoth": "({})",
    "ParenR": "{})",
    "Period": "{}.",
    "Minus": "{}-",
    "Plain": "{}",
}


def label(number: int, style: str) -> str:
    """Without punctuation. A style that is not known gives digits, as it does in a browser."""
    return _written(number, style) or str(number)


def is_known(style: str, number: int = 1) -> bool:
    return _written(number, style) is not None


def drawing_label(number: int, scheme: str) -> str:
    """For the `type` of DrawingML's `buAutoNum`, with its punctuation."""
    ending = next(filter(scheme.endswith, _PUNCTUATION), "")
    return _PUNCTUATION.get(ending, "{}.").format(label(number, scheme.removesuffix(ending)))


def _written(number: int, style: str) -> str | None:
    # After z, Office goes on with aa, bb, cc, and CSS with aa, ab, ac.
    doubles = style in _STYLES and len(style) > 1 and "-" not in style
    style = _STYLES.get(style, style)
    system = re.sub("^(?:lower|upper)-", "", style)
    if system in _ZEROS:
        return re.sub(r"\d", lambda digit: chr(ord(_ZEROS[system]) + int(digit[0])), str(number))
    match system:
        case "decimal":
            text = str(number)
        case "decimal-leading-zero":
            text = f"{number:02}"
        case _ if not 0 < number <= _LARGEST:
            return None
        case "ordinal":
            ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10) if number // 10 % 10 != 1 else ""
            text = f"{number}{ending or 'th'}"
        case "cjk-ideographic" if 10 <= number < 100:
            tens, ones = divmod(number, 10)
            text = _CHINESE[tens] * (tens > 1) + "十" + _CHINESE[ones] * (ones > 0)
        case "cjk-ideographic" | "cjk-decimal":
            text = "".join(_CHINESE[int(digit)] for digit in str(number))
        case "roman" | "hebrew":
            text = _added_up(number, _NUMERALS[system])
        case "alpha" | "greek" | "russian":
            text = _lettered(number, _ALPHABETS[system], doubles)
        case _:
            return _ALPHABETS.get(system, "")[number - 1 : number] or None
    return text.upper() if style.startswith("upper") else text


def _added_up(number: int, numerals: str) -> str:
    text = ""
    for numeral, amount in re.findall(r"([^\d ]+)(\d+)", numerals):
        times, number = divmod(number, int(amount))
        text += numeral * times
    return text


def _lettered(number: int, alphabet: str, doubles: bool) -> str:
    rounds, index = divmod(number - 1, len(alphabet))
    if doubles or not rounds:
        return alphabet[index] * (rounds + 1)
    return _lettered(rounds, alphabet, doubles) + alphabet[index]
