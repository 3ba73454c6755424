"""Sentences that name or define a term."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from satchel.tutor.exercises import MAX_TERM_WORDS
from satchel.tutor.writing.blanks import Blank, term_blank
from satchel.tutor.writing.sentences import UNSPACED, WORD, Excerpt, Sentence, length
from satchel.tutor.writing.wordlists import EPONYMS, FUNCTION_WORDS, LABELS, LINKS, VAGUE

_NAMED, _DEFINED, _STRESSED, _DESCRIBED = 8.5, 8.0, 7.5, 6.0  # what each is worth

_NAMING = re.compile(
    r" (?:(?:is|are|was|were|be|been|often|also|commonly|usually|sometimes|process|\w+,) "
    r"(?:called|termed)|(?:known|referred to) as|(?:is|are) said to be"
    r"|se (?:le |les )?(?:llaman?|denominan?|conocen? como)|(?:conocid|denominad)[oa]s?(?: como)?"
    r"|s['\u2019]appelle|appelée?s?|nennt man|si chiama|chama-se|называется) "
    r"(?:(?:an?|the|its|el|la|los|las|una?|le|les|une) )?[\"“«]?"
)
_NAME = re.compile(
    r"[^\W\d][\w'\u2019 -]{1,60}?(?=[\"”»]|(?: [b-z])?[.,;:]| \(|$| (?:and|or|because|y|o) )"
)
_DEFINING = re.compile(
    r"(?P<article>(?:An?|The|El|La|Los|Las|Una?|Le|Les|Une|Der|Die|Das|Eine?|Il|O|Uma?) "
    r"|L['\u2019])?"
    r"(?P<term>[^\W\d][\w'\u2019 -]{1,50}?)"
    r"(?: \([^()]{1,40}\)|, (?:\w|(?:or|also) [^,]{3,40}),|(?: [b-z])?(?: of an? \w+)?) "
    r"(?:(?P<surely>(?:is|are|can be) defined as|refers? to|(?:states|says) that|se define como"
    r"|se refiere a|désigne|bezeichnet|— это)"
    r"|(?:is|are|was) (?:an?|the|any|one(?= that| in which| \w+ing))"
    r"|is(?= [\w ]{3,30} (?:divided by|multiplied by|times) )|equals|measures"
    r"|means(?! that)|occurs when|(?:es|son) (?:una?|el|la|los|las)|(?:est|sont) (?:une?|le|la|les)"
    r"|ist (?:eine?|der|die|das)|è (?:una?|il|la)|é (?:uma?|o|a)|is (?:een|de|het)) "
)
_FIELD = re.compile(r"(?:In|En) [a-zé ]{4,30}, (?:(?:an?|the|el|la|una?) )?")
_UNSPACED_NAMING = re.compile(
    rf"(?:称之?为|叫做|叫作|称作) ?[“「]?((?:(?![的或和])[{UNSPACED}]){{2,8}})"
    r"(?=[”」。,\uff0c\uff08(\uff1b ])"
)
_UNSPACED_DEFINING = re.compile(
    rf"(?:所谓)?((?:(?![的在也都还就不但则总被这]|[因认]为|通常|特别|尤其|主要)[{UNSPACED}]){{2,7}}?)"
    r" ?(?:[(\uff08][^()\uff08\uff09]{1,40}[)\uff09])? ?"
    r"(?:是指|指的是|是一[种个门类]|とは|是(?=.*的.{1,5}。))"
)
_SOURCES = ("report", "study", "text", "book", "law", "policy")  # which state without defining
_OPINION = re.compile(
    r"\b(?:you|your|important|essential|good|great|key|critical|crucial|must|also|same|only)\b"
)


def defined_terms(sentence: Sentence, excerpt: Excerpt) -> Iterator[Blank]:
    text, spans = sentence.text, list(_named(sentence.text))
    if sentence.alone:
        spans += [*_subject(text, excerpt), *_stressed(sentence)]
    lead = f"{sentence.lead} " if sentence.lead else ""
    for start, end, worth in spans:
        if is_term(text[start:end], excerpt.language) and length(lead + text) >= 5:
            blank = term_blank(text, start, end, worth, defined=True)
            yield replace(blank, before=lead + blank.before, defined=worth >= _DEFINED)


def is_term(text: str, language: str) -> bool:
    """A few words that could head an entry of a glossary."""
    words = WORD.findall(text.lower())
    if length(text) > MAX_TERM_WORDS + ("of" in words) or len(text) < 2:
        return False
    if not words:
        return text.isalpha()
    inner = [word for word in words[1:-1] if word not in LINKS]
    return FUNCTION_WORDS[language].isdisjoint([words[0], *inner, words[-1]])


def _named(text: str) -> Iterator[tuple[int, int, float]]:
    """As in "... is called inertia"."""
    if (cue := _NAMING.search(text)) and (name := _NAME.match(text, cue.end())):
        yield *name.span(), _NAMED
    elif not text.isascii() and (name := _UNSPACED_NAMING.search(text)):
        yield *name.span(1), _NAMED


def _subject(text: str, excerpt: Excerpt) -> Iterator[tuple[int, int, float]]:
    """As in "Inertia is the ..."."""
    if found := _UNSPACED_DEFINING.match(text):
        yield *found.span(1), _DESCRIBED
    field = _FIELD.match(text)
    if not (found := _DEFINING.match(text, field.end() if field else 0)):
        return
    term, meaning = found["term"], text[found.end() :]
    words = term.lower().split()
    head = next((word for word, after in pairwise(words) if after in LINKS), words[-1])
    headed = term.lower() in excerpt.heading.lower()
    if found["surely"]:
        if head not in LABELS and term.lower() not in _SOURCES:
            yield *found.span("term"), _DEFINED + headed / 2
    elif _could_be_defined(term, head, headed) and not _OPINION.search(meaning[:30]):
        past, common = " was " in found[0], term[1:].islower() and term[0].islower()
        # "The engine is a ..." may be about one engine that was mentioned before.
        particular = found["article"] == "The " and common and not headed
        incidental = (past and (common or found["article"])) or (particular and head != words[-1])
        if length(meaning) >= 3 and not incidental:
            yield *found.span("term"), _DESCRIBED if particular or past else _DEFINED + headed / 2


def _could_be_defined(term: str, head: str, headed: bool) -> bool:
    if "'s " in term or "\u2019s " in term:
        return head in EPONYMS
    vague = {head, head.removesuffix("s")} & (VAGUE | LABELS)
    specific = " " in term and (headed or head in EPONYMS)
    return (specific or not vague) and not (head.endswith("ed") and not head.endswith("eed"))


def _stressed(sentence: Sentence) -> Iterator[tuple[int, int, float]]:
    for term in sentence.stressed:
        if (start := sentence.text.find(term)) >= 0:
            yield start, start + len(term), _STRESSED
