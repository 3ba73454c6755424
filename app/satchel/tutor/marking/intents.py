"""Telling an answer from a request for help, a wish to move on, and small talk."""

import re
from typing import Literal
from unicodedata import category

from satchel.search.analysis import words
from satchel.tutor.exercises import MAX_ANSWER_CHARS, Exercise
from satchel.tutor.marking.choices import Offer, picks
from satchel.tutor.marking.judgement import every_word
from satchel.tutor.marking.remarks import besides_giving_up
from satchel.tutor.marking.terms import recognised

Intent = Literal["answer", "help", "next", "chat"]


def _phrases(pattern: str) -> re.Pattern[str]:
    """Alternatives, with white space around a bar only for the reader."""
    return re.compile(re.sub(r"\s*\n\s*", "", re.sub(r"\s+\|\s+", "|", pattern.strip())))


# These are matched against folded words, so "don't" is "don t".
_COURTESY = _phrases(r"""
    \b(?:please | pls | plz | ok(?:ay)? | sorry | um+ | hm+ | well | just | now | then
    | por favor | s il (?:te|vous) plait | bitte)\b
""")
_CHAT = _phrases(r"""
    (?:(?:hi | hello | hey | hiya | good (?:morning|afternoon|evening|night)
    | how are you(?: doing)? | thank you | thanks | thx | ty | cheers | (?:good ?)?bye
    | see you(?: later)? | cool | great | nice | awesome | wow | lol | oh | ah | alright
    | got it | i see | i (?:understand|get it)
    | (?:that )?(?:makes sense|helps|helped) | that (?:was|is|s) (?:very |really )?helpful
    | hola | buenos dias | buenas(?: tardes| noches)? | (?:muchas )?gracias | adios
    | bonjour | salut | au revoir
    | merci(?: beaucoup)? | hallo | guten (?:tag|morgen) | danke(?: schon)? | vielen dank | ciao
    | grazie | ola | obrigad[oa] | привет | спасибо)
    (?: (?:there|again|tutor|a lot|(?:so|very) much|for (?:the|your|that) \w+))* ?)+
""")
_NEXT = _phrases(r"""
    (?:(?:can|could|shall) (?:we|i|you) | let ?s | i (?:want|d like|would like) to | yes | i ll)? ?
    (?:(?:go to |give me |ask me |ask |try |do |have )?(?:the |a )?
    (?:next|another|new|different|one more)(?: one| question)?
    | skip(?: it| this| that)?(?: one| question)?
    | (?:give|ask) me (?:a |some |more )?questions?
    | (?:quiz|test|ask) me(?: again| more| on .+| about .+)?
    | pass | move on | go on | carry on | keep going | continue | start(?: the quiz)? | begin | go
    | (?:i m |i am )?ready | more questions | what(?: ?s| is) next
    | (?:la )?siguiente(?: pregunta)? | otra(?: pregunta)?
    | saltar | (?:question )?suivante? | passer | weiter | nachste(?: frage)? | uberspringen
    | proxima(?: pergunta)? | prossima(?: domanda)? | дальше | следующий(?: вопрос)?)
""")
_HELP = _phrases(r"""
    (?:(?:a |any |another |some |one more |more )?(?:hints?|clues?|tips?|help)(?: me(?: out)?)?
    (?: (?:with|on|for|understand) .+)?$
    | (?:(?:can|could|may) i (?:have|get) | i (?:need|want|d like|would like|could use) | give me
    | do you have)\b.*\b(?:hints?|clues?|tips?|help|example|explanation|answer)\b
    | (?:can|could|would|will) (?:you|u)\b | (?:explain|clarify|rephrase|define)\b
    | (?:tell|show|remind|teach|walk) me\b | (?:repeat|say) (?:that|it again|the question) | repeat$
    | (?:i )?(?:still |really )?(?:do ?n ?t|do not|can ?t|cannot) (?:really |quite )?
    (?:understand|get (?:it|this|that|the|what|how|why)|follow)\b
    | (?:i )?(?:do ?n ?t know|do not know|(?:a?m )?not sure)
    (?: what .+ (?:means?|is|are)$| (?:how|where) to)
    | (?:i ?m|i am) (?:\w+ ){0,2}(?:stuck|confused|lost)\b | (?:stuck|confused|huh|what|why|how)$
    | this is (?:too hard|confusing) | (?:una |dame una )?pista$
    | ayuda(?:me)?$ | no (?:lo )?entiendo
    | que (?:significa|quiere decir|es)\b | puedes\b | explica(?:me)?\b | (?:un )?indice$
    | aide(?:z)?(?: moi)?$ | je (?:ne )?comprends pas | que (?:veut dire|signifie) | qu est ce
    | hilfe$ | (?:ein(?:en)? )?(?:tipp|hinweis)$ | ich verstehe\b.*\bnicht | was bedeutet | ajuda$
    | (?:uma )?dica$ | nao entend[io] | aiuto$ | non capisco | помоги(?:те)?$ | подсказк
    | (?:я )?не понимаю | что (?:такое|значит))
""")
_UNSPACED: dict[Intent, re.Pattern[str]] = {
    "help": re.compile(
        "^.{0,6}(?:提示|ヒント).{0,5}$|什么意思|^什么是|我不(?:明白|懂)|帮帮我|请解释"
    ),
    "next": re.compile(r"^(?:下一题|下一个|跳过|次へ|スキップ)\W*$"),
    "chat": re.compile(r"^(?:你好|谢谢你?|再见|こんにちは|ありがとう)\W*$"),
}
_AUXILIARY = "(?:is|are|was|were|s|do|does|did|can|could|should|would|will)"
_OPEN_QUESTION = re.compile(r"(?:so |but |and )?(?:whats?|why|how|which|where|when|who)\b")
_INVERTED = re.compile(rf"(?:whats|(?:what|why|how|which|where) {_AUXILIARY}) (?!.* (?:is|was) )")
_CLOSED_QUESTION = re.compile(rf"{_AUXILIARY} ")
_GUESS = re.compile(
    rf"(?:what|how) about\b|{_AUXILIARY} (?:it|that|they|the answer)\b|.* (?:right|correct|answer)$"
)
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")


def intent(text: str, exercise: Exercise | None = None) -> Intent:
    """A guess in the form of a question is an answer, and so is "I don't know"."""
    text = text[:MAX_ANSWER_CHARS]
    if exercise and _is_on_offer(text, exercise):
        return "answer"
    for wish, pattern in _UNSPACED.items():
        if pattern.search(text.strip()):
            return wish
    if not text.strip("? \n\uff1f"):
        return "help" if text.strip() else "chat"
    clauses = [each for each in re.split(r"[,;!?\n]|\.(?!\d)|\bbut\b", text) if words(each)]
    if exercise and any(_is_on_offer(each, exercise) for each in clauses[:2] if len(each) > 1):
        return "answer"
    said = [folded for each in clauses if (folded := _folded(each))]
    rest = [after for each in said if (after := _after_small_talk(each))]
    if not rest:
        return "chat" if clauses or category(text.strip()[0]) == "So" else "answer"  # an emoji
    wishes = [each for each in rest if besides_giving_up(each) != ""]
    if wishes and all(map(_NEXT.fullmatch, wishes)):
        return "next"
    asks = any(map(_HELP.match, rest)) or any(map(_asks, _SENTENCE.findall(text)))
    return "help" if asks else "answer"


def _is_on_offer(text: str, exercise: Exercise) -> bool:
    """Without slips, or "hints" could be taken for "hinds"."""
    if exercise.kind == "choice":
        return bool(picks(Offer(exercise.choices, every_word), text))
    return exercise.kind != "match" and recognised(exercise.options, text, every_word) is not None


def _folded(text: str) -> str:
    return " ".join(_COURTESY.sub("", " ".join(words(text))).split())


def _after_small_talk(said: str) -> str:
    match = _CHAT.match(said)
    ends_a_word = match and (match[0].endswith(" ") or match.end() == len(said))
    return said[match.end() :] if match and ends_a_word else said


def _asks(sentence: str) -> bool:
    said = _after_small_talk(_folded(sentence))
    if _GUESS.match(said) and not said.startswith(("what is", "what s", "whats")):
        return False
    if sentence.endswith("?"):
        return bool(_OPEN_QUESTION.match(said) or _CLOSED_QUESTION.match(said))
    return _INVERTED.match(said) is not None
