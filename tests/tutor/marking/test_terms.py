import pytest

from satchel.tutor.exercises import Exercise, Option, exercise
from satchel.tutor.marking import judge, plain_key
from tests.tutor.marking.test_numbers import pairs


def mark(accepted, given, prompt="What is it called?", course=()):
    return judge(exercise(prompt, [accepted], kind="term"), given, is_term=course.__contains__)


RIGHT = """
    friction | FRICTION | The friction. | it is friction | Is it friction? | fricton | frictoin
    friction | I think it's called friction | "friction" | because of friction | frictions
    photosynthesis | fotosynthesis | photosinthesys | photo synthesis
    mitochondria | mitochondrion | the mitocondria
    Newton's second law | newtons 2nd law | Newton’s Second Law
    São Paulo | sao paulo
    X-ray | xray | x rays
    an atom | atoms | the atom | atmo
    nucleus | nuclei
    Deoxyribonucleic acid (DNA) | dna | deoxyribonucleic acid
    H₂O | h2o
    Fe | fe
    No | no | NO
    C++ | c++
    x² + 1 | x^2+1
    vitamin A | Vitamin a
    la fricción | friccion
    fricción | es la fricción
    光合作用 | 光合作用。 | 是光合作用
    ; | ;
"""
WRONG = """
    friction | gravity | not friction | it isn't friction | friction or gravity | I don't know
    friction | gravity, friction, tension | friction/gravity | I have no idea. Bananas are yellow.
    mitosis | meiosis
    ethane | ethene | methane
    conduction | convection
    reflection | refraction
    sulfate | sulfite
    hypertonic | hypotonic
    exothermic | endothermic
    intracellular | intercellular
    absorption | adsorption
    symmetric | asymmetric
    kinetic energy | potential energy
    Austria | Australia
    Co | CO | co
    Aa | AA | aa
    C | C++ | C#
    C++ | C
    Na+ | Na | Na-
    CO2 | CO | CO3
    Henry VIII | Henry VII
    vitamin A | vitamin | vitamin B
    x + 1 | x - 1
    (a+b)*c | a+b*c
    cat | car | cart
    went | go | want
    der Hund | die Hund
    光合作用 | 呼吸作用
"""
UNSURE = """
    friction | kinetic friction | friction, not gravity | friction and gravity | frictional force
    friction | friction gravity tension | friction is wrong | anything but friction
    Paris | Paris, France
    Isaac Newton | Newton
    evaporation | it evaporates
    光合作用 | 不是光合作用
"""


@pytest.mark.parametrize(("accepted", "given"), pairs(RIGHT))
def test_the_term_is_correct_however_it_is_typed(accepted, given):
    found = mark(accepted, given)
    assert (found.verdict, found.key) == ("correct", mark(accepted, accepted).key)


@pytest.mark.parametrize(("accepted", "given"), pairs(WRONG))
def test_another_term_is_incorrect(accepted, given):
    assert mark(accepted, given).verdict == "incorrect"


@pytest.mark.parametrize(("accepted", "given"), pairs(UNSURE))
def test_a_phrase_that_might_be_right_is_pending(accepted, given):
    assert mark(accepted, given).verdict == "pending"


def test_a_near_miss_that_is_a_term_of_the_course_is_no_slip():
    assert mark("neutron", "neuron").note == "Mind the spelling: neutron."
    assert mark("neutron", "neuron", course={"neuron"}).verdict == "incorrect"
    assert mark("neutron", "neutrons", course={"neutrons"}).verdict == "correct"


def test_the_questions_own_words_may_be_added_or_left_out():
    assert mark("friction", "Friction slows the ball", "What slows the ball?").verdict == "correct"
    assert mark("kinetic energy", "kinetic", "Which energy is it?").verdict == "correct"
    assert mark("kinetic energy", "energy", "Which energy is it?").verdict == "incorrect"
    assert mark("mammal", "fish mammal", "Is it a fish or a mammal?").verdict == "pending"


def test_options_bring_their_credit_and_feedback():
    options = (Option("affluent"), Option("afluente", 0, "In English."), Option("rich", 0.5))
    asked = Exercise(kind="term", prompt="Wealthy?", options=options)
    wrong = judge(asked, "Afluente")
    assert (wrong.verdict, wrong.note) == ("incorrect", "In English.")
    assert judge(asked, "rich").verdict == "partial"


def test_a_list_of_accepted_answers_is_no_guess():
    assert (
        judge(exercise("What slows it?", ["drag", "friction"]), "drag or friction").verdict
        == "correct"
    )


def test_a_key_ignores_what_does_not_matter():
    assert plain_key("Friction.") == plain_key("the  friction") != plain_key("not friction")
