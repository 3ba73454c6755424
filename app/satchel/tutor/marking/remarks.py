"""What learners put around an answer, or in its place."""

import re

from satchel.search.analysis import words
from satchel.tutor.marking.spelling import plain

_LEAD = re.compile(
    r"""(?ix)(?:(?:
        (?:ok(?:ay)?|well|so|um+|hm+|oh|maybe|perhaps|probably|surely|definitely)
        | i\ (?:think|believe|guess|reckon|choose|pick)(?:\ that)?
        | i(?:'d|\ would|'ll|\ will)?\ say
        | (?:i'm\ |i\ am\ )?(?:not\ sure|i\ do(?:n'?t|\ not)\ know),?\ (?:but|maybe)
        | (?:(?:the|my)\ )?(?:(?:correct|right|final)\ )?answers?(?:\ is|\ are|\ would\ be|(?=:))
        | (?:it|that|this|they)(?:'?s|'re|\ is|\ was|\ are|\ were|\ (?:must|would|might)\ be)
          (?:\ called|\ known\ as)?
        | is\ (?:it|that|the\ answer) | (?:could|would|might)\ it\ be | (?:what|how)\ about
        | creo\ que | la\ respuesta\ es | es | c'est | je\ pense\ que | (?:es|das)\ ist
    )[\s,:]+|答案是|是)*"""
)
_TAIL = re.compile(r"(?i)[\s,](?:i think|i guess|i believe|maybe|perhaps|probably|please)$")
_WRAPPING = " \t\r\n.?!¿¡。\"'“”«»"
_GIVES_UP = re.compile(
    r"""(?x)\b(?:
        (?:i\ )?(?:really\ )?(?:do\ ?n\ ?t|do\ not|can\ ?t|cannot)\ (?:really\ )?(?:know|remember)
        | (?:i\ )?(?:have\ |got\ )?no\ (?:idea|clue) | (?:i\ am\ |i\ ?m\ )?(?:not\ sure|unsure)
        | idk | dunno | i\ (?:give\ up|forgot|forget) | beats\ me | who\ knows
        | no\ (?:lo\ )?se$ | (?:ni|no\ tengo)\ idea | (?:je\ )?(?:ne\ )?sais\ pas | aucune\ idee
        | (?:ich\ )?weiss\ (?:es\ |ich\ )?nicht | keine\ ahnung | nao\ sei | non\ lo\ so
        | (?:я\ )?не\ знаю
    )\b"""
)
_GIVES_UP_UNSPACED = re.compile("我?不知道|わかりません|分かりません")


def core(text: str) -> str:
    """The answer in "I think it is friction?"."""
    bare = plain(text).rstrip(_WRAPPING).lstrip(_WRAPPING.replace(".", "").replace("!", ""))
    lead = _LEAD.match(bare)
    return _TAIL.sub("", bare[lead.end() if lead else 0 :]).rstrip(" ,") or plain(text)


def besides_giving_up(text: str) -> str | None:
    """What else is said in a text that says "I don't know", or None if it does not say that."""
    rest, unspaced = _GIVES_UP_UNSPACED.subn("", text)
    rest, spaced = _GIVES_UP.subn("", " ".join(words(rest)))
    return (
        re.sub(r"\b(?:sorry|the answer|this one)\b", "", rest).strip()
        if spaced + unspaced
        else None
    )


def gives_up(text: str) -> bool:
    return besides_giving_up(text) is not None
