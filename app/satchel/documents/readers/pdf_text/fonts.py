# ruff: noqa: RUF001
"""What is known of fonts that do not say which characters they draw, or say it wrongly."""

import re
from collections.abc import Sequence

from satchel.documents.readers import symbols

# These draw an Indic script or Urdu at the codes of Latin letters, each in an order of its own.
MISLABELLED = re.compile(
    r"kruti.?dev|dev.?lys|chanakya|shusha|shree.?(dev|ban|tam|guj)|dv.?-?tt|preeti|kantipur"
    r"|sutonny(?!.?omj)|bamini|^ta[bm][-_]|^ml.?-?tt|^noorin\d|anmol.?lipi",
    re.I,
)
_ASCII = {code: chr(code) for code in range(0x20, 0x7F)}


def _chart(first: int, characters: str) -> dict[int, str]:
    return dict(enumerate(characters, first))


# TeX's fonts, by the start of their names. Old versions of pdfTeX name few of their symbols.
_TEX = {
    "CMB?SY|LMMathSymbols": _chart(
        0,
        "−·×∗÷⋄±∓⊕⊖⊗⊘⊙◯∘•≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻←→↑↓↔↗↘≃⇐⇒⇑⇓⇔↖↙∝′∞∈∋△▽\u0338∣∀∃¬∅ℜℑ⊤⊥"
        "ℵABCDEFGHIJKLMNOPQRSTUVWXYZ∪∩⊎∧∨⊢⊣⌊⌋⌈⌉{}⟨⟩|‖↕⇕∖≀√⨿∇∫⊔⊓⊑⊒§†‡¶♣♢♡♠",
    ),
    "CMMI|LMMathItalic": _chart(
        0,
        "ΓΔΘΛΞΠΣΥΦΨΩαβγδϵζηθικλμνξπρστυϕχψωεϑϖϱςφ↼↽⇀⇁˓˒▹◃0123456789.,</>⋆"
        "∂ABCDEFGHIJKLMNOPQRSTUVWXYZ♭♮♯⌣⌢ℓabcdefghijklmnopqrstuvwxyzıȷ℘\u20d7⁀",
    ),
    "CMEX|LMMathExtension": _chart(
        0,
        "()[]⌊⌋⌈⌉{}⟨⟩|‖/\\()()[]⌊⌋⌈⌉{}⟨⟩/\\()[]⌊⌋⌈⌉{}⟨⟩/\\/\\⎛⎞⎡⎤⎣⎦⎢⎥⎧⎫⎩⎭⎨⎬⎪⏐"
        "⎝⎠⎜⎟⟨⟩⨆⨆∮∮⨀⨀⨁⨁⨂⨂∑∏∫⋃⋂⨄⋀⋁∑∏∫⋃⋂⨄⋀⋁∐∐ˆˆˆ˜˜˜[]⌊⌋⌈⌉{}√√√√√  ‖↑↓    ⇑⇓",
    ),
    "MSAM": {0x03: "□", 0x04: "■", 0x29: "∴", 0x2A: "∵", 0x36: "⩽", 0x3E: "⩾", 0x5C: "∠"},
    "MSBM": {0x02: "≰", 0x03: "≱", 0x28: "⊊", 0x2A: "⊈", 0x2D: "∤", 0x3F: "∅", 0x7E: "ℏ"}
    | _chart(0x5B, "ˆˆ˜˜"),
    r"CM[A-Z]+\d": {0x20: "\u0337"},  # the stroke of ł
}
# pdfTeX embeds its T1 fonts as nameless bitmaps where no outlines are installed.
_TEX_BITMAPS = (
    _chart(0, "`´ˆ˜¨˝˚ˇ˘¯˙¸˛‚‹›“”„«»–—")
    | _chart(0x19, "ıȷﬀﬁﬂﬃﬄ")
    | _ASCII
    | _chart(0x7F, "-ĂĄĆČĎĚĘĞ•ĽŁŃŇŊŐŔŘŚŠŞŤŢŰŮŸŹŽŻĲİđ§ăąćčďěęğĺľłńňŋőŕřśšşťţűůÿźžżĳ¡¿£")
    | {code: chr(code) for code in range(0xC0, 0xFF)}
    | {0x27: "’", 0x60: "‘", 0xD7: "Œ", 0xF7: "œ", 0xFF: "ß"}
)
# Adobe's private-use codes: old-style digits, small capitals, and the pieces of tall brackets.
_ADOBE = (
    _chart(0xF6BE, "ȷ")
    | _chart(0xF730, "0123456789")
    | _chart(0xF761, "abcdefghijklmnopqrstuvwxyz")
    | _chart(0xF8E5, "‾⏐⎯®©™⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪⎮⎞⎟⎠⎤⎥⎦⎫⎬⎭")
)


def chart(font: str, codes: Sequence[int], maker: str) -> dict[int, str]:
    """What is drawn at the font's codes, as far as its name, its use or the PDF's maker tell."""
    for name, known in _TEX.items():
        if re.match(name, font):
            return known
    if symbols.is_symbolic(font):
        return {code: symbols.in_font(chr(code), font) for code in codes}
    if not font and "pdfTeX" in maker:
        return _TEX_BITMAPS
    # Glyph numbers seldom fall where ASCII has its small letters.
    return _ASCII if 2 * sum(0x61 <= code <= 0x7A for code in codes) > len(codes) else {}


def private_symbol(code: str, font: str) -> str:
    """A private-use code, left as it is if neither Adobe's list nor the font explains it."""
    family = re.sub(r"[-,](?:Bold|Italic|Regular|Identity).*", "", font)
    return _ADOBE.get(ord(code)) or symbols.in_font(code, family)
