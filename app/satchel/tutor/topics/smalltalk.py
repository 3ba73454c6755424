"""Words that steer a conversation and say nothing of its subject."""

from satchel.retrieval import analysis

_COURTESY = """
    hi hello hey thanks thank bye goodbye morning evening afternoon night welcome sorry
    hola gracias adios bonjour salut merci revoir hallo danke tschuss ciao grazie ola obrigado
    obrigada привет здравствуйте спасибо пока 你好 您好 谢谢 再见 こんにちは ありがとう
"""
_FILLER = """
    ok okay good great cool nice fine please yes yeah sure right well really lot lots got makes
    sense see today doing going favor vale plait oui bitte ja si 好的 请 吗 呢 的 是 了 我 你 什么 怎么
"""
_REQUEST = """
    explain tell show give describe teach help mean means meant understand know get think want like
    need let again more another next continue go example examples elaborate detail details simpler
    simply simple briefly hint quiz ask question questions review recap summarise summarize start
    begin ready one something anything
    explica explicame ejemplo pregunta explique exemple erklare beispiel объясни пример
    为什么 解释 例子 继续
"""
_POINTING = "it its that this these those they them there instead eso esto cela ca это 这 那 它"

COURTESY = frozenset(analysis.words(_COURTESY))
FILLER = frozenset(analysis.words(_FILLER))
REQUEST = frozenset(analysis.words(_REQUEST))
POINTING = frozenset(analysis.words(_POINTING))
