"""Words that steer a conversation and say nothing of its subject."""

from satchel.search import analysis

_COURTESY = """
    hi hello hey thanks thank bye goodbye morning evening afternoon night welcome
    hola gracias adios bonjour salut merci revoir hallo danke tschuss ciao grazie ola obrigado
    obrigada привет здравствуйте спасибо пока 你好 您好 谢谢 再见 こんにちは ありがとう
"""
_FILLER = """
    ok okay good great cool nice fine please sorry yes yeah sure right well really lot lots got
    makes sense see today doing going now hmm oh favor vale plait oui bitte ja 好的 请问 吗 呢 吧
    是 了 我 你 什么 是什么 怎么
"""
_REQUEST = """
    why explain tell show give describe help mean means understand know get think want like
    need let again more example examples elaborate detail details simpler simply briefly hint
    question questions course topic lesson one something anything come go
    explica explicame ejemplo pourquoi explique exemple warum erklare beispiel почему объясни
    пример 为什么 解释 例子
"""
_ONWARD = """
    quiz test ask review teach another next continue start begin ready recap summarise summarize
    preguntame siguiente otra suivante weiter nachste дальше 继续 下一题 考考我
"""
_POINTING = """
    it its that this these those they them there instead eso esto cela ca 这个 那个 它
"""

COURTESY = frozenset(analysis.words(_COURTESY))
FILLER = frozenset(analysis.words(_FILLER))
ONWARD = frozenset(analysis.words(_ONWARD))
POINTING = frozenset(analysis.words(_POINTING))
CHATTER = COURTESY | FILLER | ONWARD | POINTING | frozenset(analysis.words(_REQUEST))
