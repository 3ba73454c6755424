"""The English words that the marker treats apart."""

from satchel.search.wordlists import STOP_WORDS


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _groups(listed: str) -> list[list[str]]:
    return [each.split() for each in listed.split(",")]


_UP_TO_19 = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen
"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first 1st, second 2nd, third 3rd, fourth 4th, fifth 5th, sixth 6th, seventh 7th"

NUMBERS = {word: n for n, word in enumerate(_UP_TO_19.split())}
NUMBERS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6}
SCALES |= {"billion": 10**9, "trillion": 10**12}
PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6}
PARTS |= {"eighth": 8, "tenth": 10, "hundredth": 100}
DIGITS = {word: str(n) for word, n in NUMBERS.items()} | {g[0]: g[1] for g in _groups(_ORDINALS)}

# Few other languages have any of these.
TELLTALES = _set("the what why how which are does and with that this it explain describe of is")
NEVER_AFTER_ARTICLE = _set("""
    a an and are as at be because but by can could did do does had has have if in is it not of on or
    than that the then to was were when which will with would
""")
IRREGULAR_PLURALS = _set("children feet indices matrices men mice teeth vertices women")

NEGATIONS = _set("""
    not no never none nothing neither nor nobody nowhere without non hardly barely scarcely rarely
    seldom lack lacks lacking fail fails failed unable impossible false untrue wrong incorrect myth
    except instead unless nope prevent prevents prevented doubt deny nonsense
""")
# Function words that carry an answer, although a search may drop them.
_TELLING = _set("""
    above after against all before below between both down few many more most much off only out over
    own same under up
""")
FUNCTION_WORDS = (_set(STOP_WORDS["english"]) - _TELLING) | _set(
    "may since still also get got equals"
)

# A word with one prefix of a group is no misspelling of the word with another. "-" is for none.
CONTRASTING_PREFIXES = [
    [each.strip("-") for each in group]
    for group in _groups("""
        - un in im il ir non dis de a an anti ab mis counter, hyper hypo iso, endo exo ecto meso,
        inter intra extra, intro extro extra, micro macro, milli micro, homo hetero, ab ad,
        in ex de e, im ex em, af ef, pre post pro, sub super, over under, up down, max min, as des,
        ac de, mono di bi tri poly, uni multi, eu pro, con di, ana cata, sym anti
    """)
]
# In chemistry, the ending names the substance.
CONTRASTING_ENDINGS = _groups("ane ene yne, ate ite ide, ose ase, anol anal anone, tide side")

# Each word is at odds with those across a bar from it, and may stand for those beside it.
OPPOSITES = """
    increase rise raise grow gain more greater higher high larger large big bigger most up
    | decrease fall drop reduce shrink lose less fewer lower low smaller small least down
    | same equal constant unchanged,
    same equal identical alike similar | different differ,
    fast faster quick quicker quickly accelerate | slow slower slowly decelerate,
    hot hotter warm warmer | cold colder cool cooler, heat | cool, long longer | short shorter,
    heavy heavier | light lighter, dark darker dim dimmer | light lighter bright brighter,
    strong stronger | weak weaker, hard harder | soft softer easy easier, thick thicker | thin
    thinner, wide wider | narrow narrower, loud louder | quiet quieter soft softer, wet | dry,
    tight tighter | loose looser, rough rougher | smooth smoother, deep deeper | shallow,
    near nearer closer | far farther further, old older | young younger new newer,
    open | close closed shut complete, positive | negative | neutral, plus add | minus subtract,
    multiply times | divide, attract stick | repel, push | pull, absorb | reflect emit release,
    connect attach join touch | separate disconnect apart gap, expand | contract compress,
    melt | freeze, evaporate | condense, float | sink, solid | liquid | gas, acid acidic | base
    basic alkaline, conductor conduct | insulator insulate, series | parallel, north | south | east
    | west, left | right, top above over | bottom below under beneath, before earlier | after later,
    first | last, inside | outside, toward towards | away, forward | backward, day | night,
    summer | winter, all every always | some sometimes few, many | few, start begin | stop end,
    allow help cause enable | prevent block stop, live alive | die dead, good better best | bad
    worse worst, full | empty, kinetic | potential, producer produce | consumer consume, predator
    | prey, create make | destroy, buy | sell, supply | demand, win | lose, accept | reject,
    give | take, male | female, dominant | recessive, oxidise oxidize | reduce, true | false,
    vertical | horizontal, concave | convex, artery | vein, black | white, directly | inversely
"""
# Their two sides can change places.
SYMMETRIC = _set("""
    and or with between both same equal equals connected attached separated touch
    touching times plus
""")
