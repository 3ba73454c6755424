"""Sentences that name or define a term."""

import re
from collections.abc import Iterator

from satchel.tutor.exercises import MAX_TERM_WORDS
from satchel.tutor.writing.blanks import Blank, term_blank
from satchel.tutor.writing.sentences import UNSPACED, WORD, Reading, Sentence, length
from satchel.tutor.writing.wordlists import ARTICLES, FUNCTION_WORDS, LABELS, LINKS, VAGUE

_NAMED, _DEFINED, _STRESSED, _DESCRIBED = 8.5, 8.0, 7.5, 6.0  # what each is worth

_NAMING = re.compile(
    r" (?:(?:is|are|was|were|be|been|often|also|commonly|usually|sometimes|process|\w+,) "
    r"(?:called|termed)|(?:known|referred to) as|(?:is|are) said to be"
    r"|se (?:le |les )?(?:llaman?|denominan?|conocen? como)|(?:conocid|denominad)[oa]s?(?: como)?"
    r"|s['\u2019]appelle|appelée?s?|nennt man|si chiama|chama-se|называется) "
    r"(?:(?:an?|the|its|el|la|los|las|una?|le|les|une) )?[\"“«]?"
)
_NAME = re.compile(r"[^\W\d][\w'\u2019 -]{1,60}?(?=[\"”»]|[.,;:]| \(|$| (?:and|or|because|y|o) )")
_DEFINING = re.compile(
    r"(?P<article>(?:An?|The|El|La|Los|Las|Una?|Le|Les|Une|Der|Die|Das|Eine?|Il|O|Uma?) |L['\u2019])?"
    r"(?P<term>[^\W\d][\w'\u2019 -]{1,50}?)(?: \([^()]{1,40}\)|, (?:\w|(?:or|also) [^,]{3,40}),| \w)? "
    r"(?:(?P<surely>(?:is|are|can be) defined as|refers? to|(?:states|says) that|se define como"
    r"|se refiere a|désigne|bezeichnet|— это)"
    r"|(?:is|are|was) (?:an?|the|any|one(?! of))|is(?= .*(?:divided by|times) )|equals|measures"
    r"|means(?! that)|occurs when|(?:es|son) (?:una?|el|la|los|las)|(?:est|sont) (?:une?|le|la|les)"
    r"|ist (?:eine?|der|die|das)|è (?:una?|il|la)|é (?:uma?|o|a)|is (?:een|de|het)) "
)
_FIELD = re.compile(r"(?:In|En) [a-zé ]{4,30}, (?:(?:an?|the|el|la|una?) )?")
_UNSPACED_NAMING = re.compile(
    rf"(?:称之?为|叫做|叫作|称作) ?[“「]?((?:(?![的或和])[{UNSPACED}]){{2,8}})(?=[”」。,\uff0c\uff08(\uff1b ])"
)
_UNSPACED_DEFINING = re.compile(
    rf"(?:所谓)?((?:(?![的在也都还就不但则总]|因为)[{UNSPACED}]){{2,7}}?)"
    r" ?(?:[(\uff08][^()\uff08\uff09]{1,40}[)\uff09])? ?(?:是指|指的是|是一[种个门类]|とは|是(?=.*的.{1,5}。))"
)
_OPINION = re.compile(
    r"\b(?:you|your|important|essential|good|great|key|critical|crucial|must|also|same|only)\b"
)


def defined_terms(sentence: Sentence, reading: Reading) -> Iterator[Blank]:
    text, language = sentence.text, reading.language
    for start, end, worth in (*_named(text), *_subject(text, reading), *_stressed(sentence)):
        if is_term(text[start:end], language) and length(text[:start] + text[end:]) >= 5:
            yield term_blank(text, start, end, worth, defined=worth != _STRESSED)


def is_term(text: str, language: str) -> bool:
    """A few words that could head an entry of a glossary."""
    words = WORD.findall(text.lower())
    if length(text) > MAX_TERM_WORDS + ("of" in words) or len(text) < 2:
        return False
    if not words:
        return text.isalpha()
    inner = [word for word in words[1:-1] if word not in LINKS and word not in ARTICLES]
    return FUNCTION_WORDS[language].isdisjoint([words[0], *inner, words[-1]])


def _named(text: str) -> Iterator[tuple[int, int, float]]:
    """As in "... is called inertia"."""
    if (cue := _NAMING.search(text)) and (name := _NAME.match(text, cue.end())):
        yield *name.span(), _NAMED
    elif not text.isascii() and (name := _UNSPACED_NAMING.search(text)):
        yield *name.span(1), _NAMED


def _subject(text: str, reading: Reading) -> Iterator[tuple[int, int, float]]:
    """As in "Inertia is the ..."."""
    if found := _UNSPACED_DEFINING.match(text):
        yield *found.span(1), _DESCRIBED
    field = _FIELD.match(text)
    if not (found := _DEFINING.match(text, field.end() if field else 0)):
        return
    term, meaning = found["term"], text[found.end() :]
    words = term.lower().split()
    if found["surely"]:
        if words[-1] not in LABELS:
            yield *found.span("term"), _DEFINED
        return
    headed = term.lower() in reading.heading.lower()
    head = words[words.index("of") - 1 if "of" in words else -1]
    vague = {head, head.removesuffix("s")} & (VAGUE | LABELS) and not headed
    # "The company is a ..." is about one that was mentioned before.
    particular = found["article"] == "The " and term.islower() and not headed
    if not (vague or _OPINION.search(meaning[:30]) or length(meaning) < 3):
        if not particular:
            yield *found.span("term"), _DEFINED + headed / 2 - (" was " in found[0])
        elif " was " not in found[0] and "of" not in words:
            yield *found.span("term"), _DESCRIBED


def _stressed(sentence: Sentence) -> Iterator[tuple[int, int, float]]:
    for term in sentence.stressed:
        if (start := sentence.text.find(term)) >= 0:
            yield start, start + len(term), _STRESSED
