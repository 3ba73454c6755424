"""English forms that no suffix rule reaches. "What did she buy?" must find "I bought a kite"."""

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
