"""The words and phrases that steer a conversation and say nothing of its subject.

All are written as `analysis.words` gives them: folded, and with "it's" as "it s".
"""

import re

_COURTESY = """
    hi hello hey hiya howdy greetings thanks thank thx cheers bye goodbye goodnight welcome
    hola gracias adios bonjour bonsoir salut merci revoir hallo danke tschuss ciao grazie ola
    obrigado obrigada привет здравствуите здравствуйте спасибо пока 你好 您好 谢谢 多谢 再见 早上好
    晚上好 晚安 こんにちは ありがとうございます ありがとう
"""
_FILLER = """
    ok okay nice please pls sorry yes yeah yep nope sure really lots got makes see today doing going
    now hmm oh ah wow lol haha awesome amazing brilliant excellent wonderful helpful helped helps
    appreciate appreciated understand understood confused know get think want wonder wondering like
    need let help something anything everything everyone come go quite still bit
    favor vale muchas mucho plait oui beaucoup bitte ja vielen sehr mille muito большое
    好的 请问 请 吗 呢 吧 是 了 我 你 您 一下 非常 老师 明白 什么 怎么
"""
_REQUEST = """
    why explain tell show give describe define clarify repeat rephrase again more example examples
    elaborate detail details simpler simply briefly shorter hint question questions
    explica explicame ejemplo pourquoi explique exemple warum erklare beispiel почему объясни
    пример 为什么 解释 举个 例子
"""
_ONWARD = """
    ask teach another next continue begin ready recap summarise summarize skip
    preguntame siguiente otra suivante weiter nachste дальше 继续 下一题 考考我
"""
_POINTING = """
    it its that this these those they them there instead eso esto cela ca 这个 那个 它
"""
# Small talk in "Good, test me on that", but the subject of "What is a public good?" or "a t-test".
_TWO_FACED = """
    morning evening afternoon night good great cool fine right well perfect clear sense lot one
    mean means test quiz review start course topic lesson explanation
"""

TWO_FACED = frozenset(_TWO_FACED.split())
COURTESY = frozenset(_COURTESY.split())
REQUEST = frozenset(_REQUEST.split())
POINTING = frozenset(_POINTING.split())
ONWARD = frozenset([*_ONWARD.split(), "test", "quiz", "review", "start"])
CHATTER = (COURTESY | REQUEST | POINTING | ONWARD | frozenset(_FILLER.split())) - TWO_FACED

# Chinese and Japanese put no space around these, so they are cut out of the text itself.
FIRST_UNSPACED = "\u3040"
_UNSPACED = sorted((each for each in CHATTER if each >= FIRST_UNSPACED), key=len, reverse=True)
UNSPACED_CHATTER = re.compile("|".join(_UNSPACED))
CHARACTERS = frozenset("".join(_UNSPACED))  # too common to say anything, except in a pair

# The one pattern that reads the text as typed, since only its capital tells a name.
GREETING_BY_NAME = re.compile(
    r"\b(?i:(?:hi|hello|hey|good (?:morning|afternoon|evening))(?: there)?[,!]? (?:i.?m |i am )?)"
    r"[A-Z][a-z]+(?=[.,!]|$)"
)

_TIME = "(?:morning|afternoon|evening|night|day|weekend|one)"
PLEASANTRY = re.compile(
    rf"""\b(?:
      (?:hi|hello|hey|good\ {_TIME})\ (?:there\ )?\w+$  # with a name
    | ^(?:good\ )?(?:morning|afternoon|evening|night)$ | good\ (?:morning|afternoon|evening|night)
    | have\ an?\ \w+\ {_TIME} | how\ (?:is|was|s)\ your\ \w+ | how\ are\ you\b.* | what\ s\ up
    | how\ (?:is|s)\ it\ going | (?:nice|good|pleased)\ to\ (?:meet|see)\ you | hope\ you\b.*
    | ^(?:professor|prof|teacher|tutor|sir|madam|satchel)$
    | my\ name\ is\ .* | what\ (?:is|s)\ your\ name | see\ you\b.* | take\ care$
    | talk\ (?:to\ you\ )?(?:later|soon|tomorrow) | thank(?:s|\ you)\ (?:\w+\ ){{0,2}}for\ .*
    | (?:well\ done|good\ job|no\ problem|no\ worries|never\ mind)$
    | buen[oa]s\ (?:dias|tardes|noches) | guten\ (?:morgen|tag|abend) | vielen\ dank
    | bom\ dia | boa\ (?:tarde|noite) | buongiorno | hasta\ (?:luego|manana)
    )\b""",
    re.VERBOSE,
)
STOCK_PHRASE = re.compile(
    r"""\b(?:
      a\ lot | of\ course | makes?\ (?:no\ )?sense | as\ well | what\ an?\ \w+\ \w+$
    | (?:you|i|that|this|it|which)\ means? | the\ meaning\ of | (?:test|quiz)\ (?:me|us|my\ \w+)
    | (?:give\ me|want|like|do|take|start|ready\ for)\ an?\ (?:\w+\ )?(?:test|quiz|review)$
    | i\ (?:want|need|would\ like|d\ like)\ to\ (?:know|ask|learn) | i\ (?:wonder|was\ wondering)
    | i\ (?:have|ve\ got)\ a\ (?:\w+\ )?question | step\ by\ step
    | i\ (?:still\ )?(?:don\ t|do\ not)\ (?:understand|get|know)
    | in\ (?:other|simple|simpler|plain|easy|a\ few)\ (?:words|terms|english)
    | you\ (?:just\ )?(?:say|said|saying|talking) | (?:i\ m|i\ am)\ (?:still\ )?(?:lost|stuck)$
    | (?:don|can)\ t\ follow$ | try\ again$ | the\ (?:right|first|second|last|other)\ one
    )\b""",
    re.VERBOSE,
)
