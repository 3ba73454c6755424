"""How a verdict is worded in English, Spanish, French, German and Chinese.

Each is a pattern for a clause in lower case, without accents, punctuation or contractions.
"""

from typing import NamedTuple


def _any(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


class Wording(NamedTuple):
    marks: frozenset[str]  # those that it is true of
    grades: str  # said of the answer, or alone at the start of a sentence
    remarks: str  # a whole clause
    openings: str  # the start of a clause, whatever follows
    cries: str  # alone at the start of a sentence


CONTRACTIONS = {"n't": " not", "'re": " are", "'ve": " have", "at's": "at is", "it's": "it is"}

_YES, _NO = "yes|yep|yeah|si|oui|ja|是的|对的?", "no|nope|non|nein|不是"
YES_OR_NO = _any(_YES, _NO)
BUT = _any("but|however|although|though|pero|mais|aber")
LEAD = _any(
    BUT,
    "and|so|oh|ah|hmm+|well|wow|ok|okay|yes|actually|overall|unfortunately|sadly|sorry",
    "(?:i am|i'm) (?:afraid|sorry)|i (?:think|believe)(?: that)?|it (?:looks like|seems)",
    "lo siento|desole|malheureusement|leider|很遗憾|抱歉",
)
PREAMBLE = _any(LEAD, YES_OR_NO, "verdict|feedback|result|grade|mark|evaluation|assessment")
STRESS = _any(
    "absolutely|exactly|completely|entirely|totally|perfectly|fully|quite|very|really|so|indeed",
    "definitely|actually|also|still|only|just|unfortunately|100",
    "muy|totalmente|completamente|tout a fait|tres|ganz|vollig|absolut|sehr|genau|leider|完全|非常",
)
ARTICLE = _any("(?:an?|the|una?|la|une|eine|die) ")
WORK = _any(
    "answer|response|reply|reasoning|explanation|solution|calculation|choice|definition|guess",
    "understanding|statement|thinking|idea|one|antwort|respuesta|reponse",
)
_IS = "(?:is|was|seems(?: to be)?|looks|sounds|would be)"
SUBJECT = _any(
    f"(?:that|this|it|which) {_IS}|you (?:are|were)|you (?:have )?got (?:it|that|this)(?: one)?",
    f"(?:your|(?:the )?(?:learner|student|user)'s) (?:\\w+ )?{WORK}(?: \\S+){{0,12}}? {_IS}",
    f"(?:the|that|this) (?:answer|response|learner|student)(?: you \\w+| given| provided)? {_IS}",
    f"what you (?:said|wrote) {_IS}|you (?:have )?(?:answered|gave|given|chose|chosen|picked|got)",
    "(?:eso |esto |(?:tu|su|esa) respuesta )?(?:es|esta|estas)",
    "c'est|(?:ta|votre|cette) reponse est",
    "das ist|(?:deine|ihre|diese) antwort ist|du liegst|sie liegen",
    "[你您]的?(?:答案|回答)是?|回答|这个答案是?|这是|[你您]?[答说做]得",
)
SEQUEL = _any(
    "because|since|as|and|that|about|in|on|for|with|when|here|there|again|too|this time|so far",
    "overall|porque|parce|car|weil",
)

_RIGHT = _any(
    "correct(?:ly|[oae])?|right|accurate|exact[oae]?|juste|richtig(?:e)?|korrekt|正确的?|对的?"
)
_NOT = _any("(?:eso |(?:tu|su) respuesta )?no (?:es|esta)|(?:ce|(?:ta|votre) reponse) n'est pas")
_GOOD = _any("good|great|nice|excellent|fantastic|awesome|amazing|wonderful|brilliant|perfect")
_PARTLY = _any("partly|partially|half|mostly|largely|almost|nearly|somewhat")
_WHOLLY = _any("quite|exactly|entirely|completely|fully|really")

WORDINGS = (
    Wording(
        frozenset({"partial"}),
        grades=_any(
            f"{_PARTLY} (?:{_RIGHT}|there|wrong)",
            f"(?:parcialmente|casi|partiellement|en partie|presque|teilweise|fast) {_RIGHT}",
            f"(?:pretty |getting )?close|on the right (?:track|lines|path)|{_GOOD} start",
            "incomplet[eoa]?|unvollstandig|auf dem richtigen weg|(?:部分|基本)正确的?|不完整的?",
        ),
        remarks=_any(
            "you (?:have )?(?:almost|nearly) (?:got|have|had) it|you are getting there",
            "vas por buen camino|(?:tu es|vous etes) sur la bonne voie|[你您]?答?对了一半",
        ),
        openings=_any("you (?:get|earn) partial credit|you (?:have )?got part of"),
        cries=_any("almost|nearly|partial(?: credit)?|casi|presque|fast|差不多了?|接近了"),
    ),
    Wording(
        frozenset({"partial", "incorrect"}),
        grades=_any(
            f"not {_WHOLLY}(?: the)?(?: {_RIGHT}| it| there)?",
            f"nicht ganz(?: {_RIGHT})?|不(?:完全|太){_RIGHT}|{_GOOD} (?:try|attempt|effort|guess)",
        ),
        remarks=_any(
            f"{_NOT} (?:del todo|tout a fait) (?:{_RIGHT}|ca)|(?:please |let's )?try again",
            "(?:das )?stimmt nicht ganz",
        ),
        openings=_any(
            "you (?:have )?(?:missed|forgot|left out|confused|mixed up)",
            "you (?:have )?made an? (?:\\w+ )?(?:mistake|error)",
            f"you are (?:missing|confusing)|your {WORK} (?:is missing|misses|lacks|does not)",
        ),
        cries=_any("no exactamente|no del todo|buen intento|pas tout a fait|pas exactement"),
    ),
    Wording(
        frozenset({"incorrect"}),
        grades=_any(
            f"not (?:the |an? )?(?:{_RIGHT}|it)|incorrect(?:ly|[oae])?|wrong|mistaken|inaccurate",
            f"equivocad[oa]|faux|fausse|falsche?|nicht {_RIGHT}|不{_RIGHT}|错误?的?",
        ),
        remarks=_any(
            f"{_NOT} (?:{_RIGHT}|ca|asi|la (?:bonne reponse|respuesta correcta))|wrong answer",
            "you did not get (?:it|that|this)(?: right)?|that is not true",
            "respuesta incorrecta|te equivocas|mauvaise reponse|(?:tu as|vous avez) tort",
            "(?:das )?stimmt (?:leider )?nicht|falsche antwort|[你您]?[答说做]?错了",
        ),
        openings=_any("you (?:have )?(?:incorrectly|wrongly) "),
        cries=_any(_NO, "(?:i'm |i am )?afraid not|not"),
    ),
    Wording(
        frozenset({"correct", "partial"}),
        grades=_any("on to something|onto something"),
        remarks=_any(f"{_GOOD} (?:thinking|point|observation)|you have the right idea"),
        openings=_any(
            "you (?:have )?(?:correctly|rightly|accurately) ",
            "you are (?:right|correct) (?:that|about) ",
            f"your {WORK} (?:correctly|accurately) ",
        ),
        cries=_any("not bad|pas mal|nicht schlecht"),
    ),
    Wording(
        frozenset({"correct"}),
        grades=_any(
            _RIGHT, f"spot on|perfect[oa]?|excellent|{_GOOD} {WORK}|parfait|perfekt|很[好对]"
        ),
        remarks=_any(
            f"(?:very )?(?:well|nicely) (?:done|said|put)|{_GOOD} (?:job|work)",
            "congratulations|full marks",
            "you (?:have )?(?:got|nailed) it|that is (?:exactly )?it|that is true",
            "bien hecho|buen trabajo|tienes razon|asi es|eso es|respuesta correcta",
            "bien joue|bonne reponse|(?:tu as|vous avez) raison|c'est (?:exactement |bien )?ca",
            "gut gemacht|das stimmt|(?:du hast|sie haben) recht|richtige antwort",
            "(?:恭喜)?[你您]?[答说做]对了|没错|太棒了",
        ),
        openings=_any("(?:good|great|nice|excellent) job \\w+ing\\b"),
        cries=_any(
            _YES,
            _GOOD,
            "exactly|precisely|absolutely|bingo|bravo|bien|excelente|exactamente|exactement",
            "genau|stimmt|gut|prima",
        ),
    ),
)
