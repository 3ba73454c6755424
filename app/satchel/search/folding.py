"""One spelling for all the ways in which a word is typed."""

import re
import unicodedata

# A sign that ends a word, and so is neither an operator nor a hyphen. "F#m" is a chord.
# The sign comes first and is told apart by looking back, which is quicker to search for.
SIGN = (
    r"[-+#♯♭\u2212](?:(?<=\+)(?:\+|(?!\d))(?![+=(A-Za-z])"
    r"|(?<=[#♯♭])(?=(?:m|maj|min|dim|aug|sus)?(?![#A-Za-z]))"
    r"|(?<=[-\u2212])(?![-=>(\dA-Za-z\xc0-\u0dff]))"
)
DOTNET = r"\.(?:NET|(?<![\w.]\.)(?i:net)|(?<=(?i:asp)\.)(?i:net))(?![A-Za-z])"

_SIGN_NAMES = {
    "+": "plus",
    "++": "plusplus",
    "#": "sharp",
    "♯": "sharp",
    "♭": "flat",
    "-": "minus",
    "\u2212": "minus",
}
_SIGN = re.compile(SIGN)
_DOTNET = re.compile(DOTNET)
_BEARER_CHARS = 16
_BEARER = re.compile(r"(?<![\dA-Za-z\xc0-\u0dff])[A-Za-z][A-Za-z\d]*\Z")
_ELEMENT = re.compile(r"[A-Z][a-z]?")
_FORMULA = re.compile(r"(?:[A-Z][a-z]?\d*)+|[a-z]{1,2}")

_NON_JOINER = "\u200c"
_HALF_SPACED = re.compile(f"(?<![^ ])[\u0600-\u06ff]+{_NON_JOINER}[^ ]*")
_SILENT = re.compile("[\u0300-\u036f\ufe00-\ufe0f\xad\u200d\u0640]")  # the last is the tatweel
# Each letter and what it counts as.
_ALIKE = dict(
    [
        ("\N{LATIN SMALL LETTER DOTLESS I}", "i"),  # nothing tells which of the two an "I" is
        *zip("ךםןףץ", "כמנפצ", strict=True),  # Hebrew's final forms
        *zip("\u0622\u0623\u0625\u0671", "\u0627" * 4, strict=True),  # alef
        *zip("\u0626\u0649\u06cc", "\u064a" * 3, strict=True),  # yeh
        *zip("\u0629\u06c0\u06c1\u06c2\u06c3", "\u0647" * 5, strict=True),  # teh marbuta and heh
        ("\u0624", "\u0648"),  # waw
        ("\u06a9", "\u0643"),  # kaf
    ]
)


class _Folding(dict[int, str]):
    """For `str.translate`: letters, digits and vowel signs stay, accents go, the rest separates.

    The vowel signs of Hebrew and Arabic go too, since those are mostly written without.
    """

    def __missing__(self, code: int) -> str:
        char = chr(code)
        category = unicodedata.category(char)
        is_point = category == "Mn" and (0x590 <= code < 0x700 or 0x870 <= code < 0x900)
        if is_point or _SILENT.match(char):
            self[code] = ""
        elif category[0] not in "LNM":
            self[code] = " "
        elif category == "Nd" and 0x600 <= code < 0x700:  # Arabic and Persian each have their own
            self[code] = str(int(char))
        elif code < 0x400 or char == "ё":  # Latin and Greek, which are often typed unaccented
            self[code] = unicodedata.normalize("NFD", char)[0]
        else:
            self[code] = char
        return self[code]


_FOLDING = _Folding(str.maketrans({**_ALIKE, _NON_JOINER: _NON_JOINER}))


def fold(text: str) -> str:
    """Only letters, digits, marks and spaces. A sign that is part of a name is spelt out."""
    named = _DOTNET.sub(" dotnet ", _SIGN.sub(_spell_sign, unicodedata.normalize("NFKC", text)))
    folded = named.casefold().translate(_FOLDING)
    if _NON_JOINER in folded:
        return _HALF_SPACED.sub(_whole_and_halves, folded).replace(_NON_JOINER, "")
    return folded


def _spell_sign(sign: re.Match[str]) -> str:
    """So C++ is "cplusplus" alone, while "count++" and "B- and T-cells" keep their plain words."""
    bearer = _BEARER.search(sign.string, max(sign.start() - _BEARER_CHARS, 0), sign.start())
    if not bearer:
        return " "
    word, name = bearer[0], _SIGN_NAMES[sign[0]]
    if name in ("sharp", "flat"):
        return f"{name} " if len(word) == 1 else " "
    if name == "minus" and not _FORMULA.fullmatch(word):
        return " "
    is_name = sign[0] != "-" and (_ELEMENT.fullmatch(word) or word + sign[0] == "c++")
    return f"{name} " if is_name else f"{name} {word} "


def _whole_and_halves(word: re.Match[str]) -> str:
    """Where Persian has a non-joiner, people also type a space, or nothing."""
    return f"{word[0]} {word[0].replace(_NON_JOINER, ' ')}"
