"""Guessing the code page of text that is not Unicode.

charset-normalizer tells scripts apart well but misreads short Latin text, so a Latin code page is
chosen here: the one under which the accented letters belong to a single language. Markup
misleads it on CJK text, so that is first tried against each code page's everyday characters.
"""

import re
from collections import Counter
from contextlib import suppress

from charset_normalizer import from_bytes

from satchel.documents.refusals import Refusal

_WESTERN = (
    "àâæçéèêëîïôœùûü",  # French
    "áéíñóúüªº",  # Spanish
    "àáâãçéêíóôúªº",  # Portuguese, apart from õe
    "äöõüšž",  # Estonian
    "àçèéìíïòóùúü",  # Italian, Catalan
    "äåéöüß",  # German, Swedish, Finnish
    "åæéø",  # Danish, Norwegian
    "áæðéíóöúýþ",  # Icelandic
)
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ")
_ALPHABETS = {
    "cp1252": _WESTERN,
    "cp1250": _CENTRAL,
    "iso8859_2": _CENTRAL,
    "cp1254": ("âçğ\u0131İîöşûü",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
    "mac_roman": _WESTERN,
    "cp850": _WESTERN,
}
_EVERYDAY_LEAD_BYTES = {  # narrowest first: Korean also fits the later ones
    "cp949": rb"[\xa1\xb0-\xc8]",
    "euc_jp": rb"[\xa1\xa3-\xa5\xb0-\xcf]",
    "gb18030": rb"[\xa1-\xa3\xb0-\xd7]",
    "cp950": rb"[\xa1-\xc6]",
    "cp932": rb"[\x81-\x83\x88-\x98]",
}
_OTHER_SCRIPTS = (
    "cp1251 koi8_r cp866 iso8859_5 cp1253 cp1255 cp1256 cp874 gb18030 cp950 cp932 euc_jp cp949"
)
_SIGNS = "\xa0¡¿«»°±²³µ·¼½¾\xd7÷§©®™£¥€•…\u2013—\u2018\u2019“”„"
_MISPLACED = re.compile(
    r"(?<=[a-z])[À-ÖØ-ÞŒŠŽŸ]"  # a capital inside a word
    r"|(?<=[^\W\d])[¡¿«»±³¼½¾§©®™£¥€•„](?=[^\W\d])"
    r"|(?<=[^\x00-\x7f]{3})[^\x00-\x7f]"
)
_LONG_ASCII = re.compile(rb"(?<=[\x00-\x7f])[\x00-\x7f]{3,}")  # the first may end a character
_HALF_WIDTH_KANA = re.compile(r"[\uff61-\uff9f]")
_ENOUGH_LETTERS = 4  # fewer distinct ones fit some language by chance
_SAMPLE_BYTES = 1 << 16


def guess_code_page(data: bytes) -> str:
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES]
    candidates = _latin(data, sample) or _east_asian(data) or _other_scripts(data, sample)
    if len({data.decode(name) for name in candidates}) == 1:
        return candidates[0]
    options = " or ".join(f"--encoding {name}" for name in candidates[:3] or ["cp1252"])
    raise Refusal(
        "encoding",
        f"the text is not UTF-8 and its encoding is ambiguous. Name it, as in {options}, or save "
        "the file as UTF-8.",
    )


def _latin(data: bytes, sample: bytes) -> list[str]:
    high = sum(byte > 127 for byte in sample)
    if high > 2 and high > len(re.findall(rb"[A-Za-z]", sample)):
        return []
    oddities: dict[str, int] = {}
    for name, alphabets in _ALPHABETS.items():
        with suppress(UnicodeDecodeError):
            data.decode(name)
            oddities[name] = _oddities(sample.decode(name), alphabets)
    fewest = min(oddities.values())
    best = [name for name, count in oddities.items() if count == fewest]
    # Windows-1252 is the commonest by far, so it wins ties, and may hold names from anywhere.
    if "cp1252" in oddities:
        if oddities["cp1252"] <= min(fewest + high // 50, high / 4):
            return ["cp1252"]
        if not _oddities(sample.decode("cp1252"), ("".join(_WESTERN),)):
            if fewest > high // 20:
                return ["cp1252"]
            if len({byte for byte in sample if byte > 127}) < _ENOUGH_LETTERS:
                return ["cp1252", *best]
    return best if fewest <= high / 4 else []


def _oddities(text: str, alphabets: tuple[str, ...]) -> int:
    text = text.replace("õe", "oe")  # elsewhere õ is likelier to be a misread Hungarian ő
    seen = Counter(each for each in text if not each.isascii() and each not in _SIGNS)
    foreign = min(
        sum(count for each, count in seen.items() if each not in alphabet + alphabet.upper())
        for alphabet in alphabets
    )
    return foreign + len(_MISPLACED.findall(text))


def _east_asian(data: bytes) -> list[str]:
    for name, leads in _EVERYDAY_LEAD_BYTES.items():
        with suppress(UnicodeError):
            runs = re.findall(r"[^\x00-\x7f]{2,}", data.decode(name)[:_SAMPLE_BYTES])
            characters = "".join(runs)
            everyday = sum(bool(re.match(leads, each.encode(name))) for each in characters)
            if everyday >= max(30, 0.95 * len(characters)):
                return [name]
    return []


def _other_scripts(data: bytes, sample: bytes) -> list[str]:
    """The best match, with those that are too close to rule out."""
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    if runs.count(1) > 0.6 * sum(runs):
        return []  # accents among ASCII letters, in a Latin code page that is not known here
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rpartition(b"\n")[0] or data  # not cut inside a character
    sample = _LONG_ASCII.sub(b" ", sample)  # markup and code would count as noise
    matches = []
    for match in from_bytes(sample, cp_isolation=_OTHER_SCRIPTS.split()):
        with suppress(UnicodeDecodeError):
            text = data.decode(match.encoding)
            if len(_HALF_WIDTH_KANA.findall(text)) < len(str(match)) / 4:  # misread Cyrillic
                matches.append(match)
    return [
        match.encoding
        for match in matches
        if match.chaos <= matches[0].chaos + 0.01 and match.coherence >= matches[0].coherence - 0.02
    ]
