"""The words by which the rules tell what a sentence is doing. English has the fullest lists."""

from satchel.search.wordlists import BASE_FORMS, STOP_WORDS


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _by_language(**lists: str) -> dict[str, frozenset[str]]:
    return {language: _listed(lists.get(language, "")) for language in STOP_WORDS}


# Words that are never part of a term, beyond those that a search ignores.
_MORE_FUNCTION_WORDS = {
    "english": """
        according across almost along already although always among another anyone anything around
        became become becomes behind beside besides beyond cannot certain despite eight either else
        enough especially even ever every everyone everything except far five four however include
        included includes including indeed inside instead later least less like may near neither
        never nine none nothing now often one ones onto others outside overall per perhaps quite
        rather really seven several since six someone something sometimes soon still ten therefore
        though three throughout thus today together toward towards twice two unless unlike upon
        usually various via well whatever whenever whereas whether within without yet
    """,
    "spanish": """
        además ahora algunas algunos ambos ante antes aunque bajo cada casi contra cuatro después
        dos durante hacia luego mediante menos mientras mismo muchas muchos otra otras otro otros
        puede pueden según sido siempre solo tanto tiene tienen toda todas todo todos tras tres
        varias varios más también está están había qué así él
    """,
    "french": "à après aussi avant depuis deux entre était été être même où sans sous tout très",
    "german": "für über können kann nur sehr zwischen werden wurden",
}
FUNCTION_WORDS = {
    language: _listed(listed + _MORE_FUNCTION_WORDS.get(language, ""))
    for language, listed in STOP_WORDS.items()
}
ARTICLES = _listed(
    "a an the el la los las un una le les une des der die das ein eine il lo o os um uma de het een"
)
# What joins the parts of a name or a term, as in "law of inertia".
LINKS = _listed("of de del du von van der di da")

# The English verbs that no ending gives away.
VERBS = frozenset(BASE_FORMS) | _listed("""
    are be been can cannot could cut did do had have left may might must put found saw set shall
    should were will would
""")
BEFORE_A_VERB = _listed("to will would can could may might must should not be been you which who")

# A sentence that starts with one of these leans on the sentence before it.
LEANING_OPENERS = _by_language(
    english="""
        afterward afterwards again all also and another both each either even else finally first
        here instead later like likewise meanwhile neither next nor now or other others otherwise
        second similarly so some soon still such that then third which yes yet no oh
    """,
    spanish="allí ambas ambos así después entonces luego otra otras otro otros también y",
    french="ainsi alors ce puis ensuite et tel telle",
    german="dabei dadurch daher damit dann dort hier und",
)
# Near the start of a sentence, these have nothing in it to stand for.
PRONOUNS = _by_language(
    english="he her him his it its she their them they",
    spanish="él ella ellas ellos su sus",
    french="elle elles il ils leur leurs sa ses son lui",
    german="er es ihr ihre sein seine sie",
    italian="egli essa esso essi sua suo",
    portuguese="ela elas ele eles seu sua",
    dutch="hij ze zij",
    russian="его ее её их он она они оно",  # noqa: RUF001
)
# Anywhere in a sentence, these point outside it, or at its writer.
POINTERS = _by_language(
    english="""
        aforementioned former here i latter me my our previous shown these this those us we
        respectively
    """,
    spanish="aquí dicha dicho esa esas ese eso esos esta estas este esto estos ello nuestro",
    french="ceci cela celle celui ces cet cette ici je nous notre nôtre",
    german="dies diese diesem diesen dieser dieses ich wir",
    italian="questa queste questi questo",
    portuguese="essa esse esta este isso isto",
    dutch="deze dit",
    russian="эта эти этот этого этой этом мы",
)
# How a task, an objective or an instruction to the reader starts.
COMMANDS = _listed("""
    analyse analyze answer apply assume calculate check choose click compare complete compute
    consider construct contact create define demonstrate derive describe determine develop
    discuss download draw estimate evaluate explain explore find give identify imagine learn let
    let's list look make note notice please prove read recall recognise recognize remember see
    show sketch solve state submit summarise summarize suppose take think try understand use
    visit watch write calcula calcule explica explique define describe supongamos véase calculez
    expliquez voir
""")
# Words that name a part of a document or a field of a form, and never a term of the subject.
LABELS = _listed("""
    abstract activity address answer answers appendix article assignment assignments author caption
    caution chapter credits date deadline description due e-mail email example examples exercise fig
    figure goal goals hint homework hours important instructor introduction keywords lecture lesson
    link location module nb note notes objective objectives office optional overview page part phone
    prerequisite prerequisites professor q question questions reading readings reminder required
    section session solution source step summary table term terms textbook tip title topic topics
    unit video warning website week word nota ejemplo fuente remarque exemple beispiel
""")
# Nouns that any text may use about anything.
VAGUE = _listed("""
    addition advantage aim amount approach area aspect basis beginning benefit case cause
    challenge change choice class company consequence course day deal detail difference effect
    end exception fact factor feature focus following form group idea instance intention issue
    key kind law lot majority man manner matter means method mistake moment name need number
    order outcome part people person place plan point problem process purpose reason remainder
    relationship definition rest result role rule sense side situation sort student thing time
    top total trick truth type use value variety version way year answer example goal objective
    question solution first second third last next new good great little main old important
    different large small long high low possible able año años caso ejemplo embargo forma lugar
    manera parte tiempo tipo veces
""")
# What is named after a person, so that a possessive is part of its name.
EPONYMS = _listed("constant disease effect equation law number principle rule theorem theory")
MONTHS = _listed("""
    january february march april may june july august september october november december monday
    tuesday wednesday thursday friday saturday sunday
""")

# Words of a question that say nothing of its subject.
ASKING = _listed("""
    called define defined describe explain following give happen happens known mean meant name
    named refer refers state term word llama cuál cuántos qué 什么 哪个 哪些 多少 是什 为什 如何
""")
NEGATIONS = _listed("""
    no not never none nothing neither nor without cannot except nunca ni sin ningun ninguna pas
    jamais sans aucun aucune nicht kein keine nie ohne non senza nao sem niet geen нет не без 不
    没 无 未 非
""")
_OPPOSITES = """
    increase decrease, increase reduce, more less, more fewer, higher lower, high low, large small,
    larger smaller, greater smaller, greater less, faster slower, longer shorter, before after,
    positive negative, same opposite, same different, above below, upward downward, double halve,
    gain lose, rise fall, attract repel, absorb release, directly inversely, maximum minimum,
    inside outside, internal external, first last, hot cold, strong weak, stronger weaker, win lose
"""
OPPOSITES = [tuple(pair.split()) for pair in _OPPOSITES.split(",")]
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBER_WORDS = {word: str(value) for value, word in enumerate(_NUMBER_WORDS.split())}
