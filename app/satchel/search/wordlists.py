"""The words that text analysis treats apart."""

# The commonest function words of each language that shares its script with others.
# Keys are the names of Snowball stemmers. Where languages tie, the earlier one is taken.
STOP_WORDS = {
    "english": """
        a about above after again against all also am an and any are aren as at be because been
        before being below between both but by can could couldn d did didn do does doesn doing don
        down during each few for from further had hadn has hasn have haven having he her here hers
        herself him himself his how i if in into is isn it its itself just ll m many me might more
        most much must my myself no nor not of off on once only or other our ours ourselves out over
        own re s same shall she should shouldn so some such t than that the their theirs them
        themselves then there these they this those through to too under until up us ve very was
        wasn we were weren what when where which while who whom whose why will with would wouldn you
        your yours yourself
    """,
    "spanish": """
        a al algo como con cual cuales cuando cuanta cuantas cuanto cuantos de del desde donde e el
        ella ellos en entre era eran es esa ese eso esta estaba estan estas este esto estos fue
        fueron ha habia han hasta hay la las le les lo los mas me mi muy ni no nos o para pero por
        porque que quien quienes se ser si sin sobre son su sus tambien te tu un una unas uno unos
        y ya yo
    """,
    "french": """
        a au aux avec c ce ces cet cette combien comme comment d dans de des du elle elles en est et
        etait ete etre il ils j je l la le les leur lui mais me mon n ne nous on ont ou par pas plus
        pour pourquoi qu quand que quel quelle quelles quels qui quoi s sa se ses si son sont sur t
        tu un une vous y
    """,
    "german": """
        aber als am an auch auf aus bei das dass dem den der des die diese dieser du durch ein eine
        einem einen einer eines er es fur hat haben ich im in ist man mit nach nicht noch oder sein
        sich sie sind uber um und vom von wann war warum was welche welcher welches wenn wer werden
        wie wir wird wo wurde zu zum zur
    """,
    "italian": """
        a ai al alla anche che chi ci come con cosa da dal dei del della delle di dove e era gli ha
        hanno i il in io l la le lo ma mi ne nel nella non o per perche piu qual quale quando quanto
        questa questo se si sono su sua suo un una uno
    """,
    "portuguese": """
        a ao aos as com como da das de do dos e ela ele eles em era esta este eu foi foram isso mais
        mas na nao nas no nos o onde os ou para pela pelo por qual quando quanto que quem sao se sem
        ser seu sua tem um uma voce
    """,
    "dutch": """
        aan als bij dat de deze die dit door een en er had heeft het hij hoe ik in is je maar met
        naar niet of om ook op te tot uit van voor waar waarom wanneer was wat welke werd wie wordt
        ze zich zijn
    """,
    "swedish": """
        alla ar att av blev blir da de dem den denna det detta du efter eller en ett for fran han
        har hon hur i inte jag kan med mellan mycket nar och ocksa om pa sig ska som vad varfor vem
        vi vid vilka vilken vilket
    """,
    "danish": """
        af alle at blev bliver da de dem den denne der det dette du efter eller en er et for fra han
        har hun hvad hvem hvilke hvilken hvor hvordan hvorfor i ikke jeg kan med meget mellem nar og
        ogsa om pa sig skal som til ved vi
    """,
    "norwegian": """
        alle at av ble blir da de dem den denne der det dette du eller en er et etter for fra han
        har hun hva hvem hvilke hvilken hvor hvordan hvorfor i ikke jeg kan med mellom mye nar og
        ogsa om pa seg skal som til ved vi
    """,
    "russian": """
        а без бы был была были было в во вы где да для до его ее если же за и из или их к как какая
        какие какой когда кто ли мы на не нет но о об он она они от по почему при с сколько со так
        такое то ты у что это я
    """,  # noqa: RUF001
}

# The longer endings that each stemmer takes off, by which a word that is half typed is finished.
ENDINGS = {
    "english": """
        able ably ally ance ant ate ated ating ation ative ator ed ement ence ent fully ible ical
        ies ing ion ism ities ity ive ivity ization ize ized izing ly ment ness ous ously
    """,
    "spanish": "able acion aciones ado amente amiento ando ante ar encia idad ido iendo ismo ista",
    "french": "able aient ance ant ateur ation ement ence er euse ique isme iste ite ive",
    "german": "en end er heit ig isch keit lich lichkeit ung ungen",
    "italian": "abile amente amento ando are ato azione azioni endo enza ere ire ismo ista ita",
    "portuguese": "ado amente amento ando ante ar avel endo er idade ido ismo ista",
    "dutch": "baar en end heden heid ig ing ingen lijk",
    "swedish": "ande are arna else en ende erna heten lig orna",
    "danish": "else en ende ene erne et hed heden lig",
    "norwegian": "else en ende ene er et het heten lig",
    "russian": "ами ание ать ение ения ить ный ого ому ость ости ться ыми",  # noqa: RUF001
}
# "The", "and", "in", "to", "from", "that" and "as", alone and together.
HEBREW_PREFIXES = ("ה", "ו", "ב", "ל", "מ", "ש", "כ", "וה", "וב", "ול", "מה", "שה")  # noqa: RUF001

# English forms that no suffix rule reaches: "What did she buy?" must find "I bought a kite".
# Each group is a base form and then its others. Forms that are common words of their own, such as
# "left", "found" and "saw", stay out.
_GROUPS = """
    arise arose arisen, become became, begin began begun, bend bent, blow blew blown,
    break broke broken, bring brought, build built, buy bought, catch caught, choose chose chosen,
    come came, deal dealt, dig dug, draw drew drawn, drink drank drunk, drive drove driven,
    eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, flee fled, fly flew flown,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    keep kept, know knew known, lead led, learn learnt, lend lent, lose lost, make made, mean meant,
    meet met, pay paid, ride rode ridden, rise risen, run ran, say said, see seen, seek sought,
    sell sold, send sent, shake shook shaken, show shown, sing sang sung, sink sank sunk, sit sat,
    sleep slept, speak spoke spoken, spend spent, spin spun, stand stood, steal stole stolen,
    strike struck, swim swam swum, take took taken, teach taught, tell told, think thought,
    throw threw thrown, understand understood, wake woke woken, wear wore worn, win won,
    write wrote written, analysis analyses, axis axes, child children, criterion criteria,
    foot feet, hypothesis hypotheses, index indices, man men, matrix matrices, mouse mice,
    nucleus nuclei, phenomenon phenomena, radius radii, tooth teeth, vertex vertices, woman women
"""

BASE_FORMS = {form: base for base, *forms in map(str.split, _GROUPS.split(",")) for form in forms}
