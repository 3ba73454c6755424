import pytest

from satchel.tutor.exercises import exercise
from satchel.tutor.marking import intent

ASKED = exercise("Why does the ball stop?", ["Friction slows it."])
SAID = {
    "help": """
        hint please | Can I have a hint? | what does net force mean? | what does net force mean
        I don't understand the question | help! | Could you explain that again | I'm stuck | ???
        I don't know, can you give me a hint? | I don't know what inertia means
        What is inertia?
        Thanks, but why is that? | Does the mass include the box? | how do I start
        Explain | what?
        What's the answer? | just tell me the answer | I need help with this one | no entiendo
        ¿Qué significa fuerza? | Je ne comprends pas | Hilfe
        给我一个提示 | 净力是什么意思？
    """,
    "next": """
        skip | Next question. | quiz me | another one please | Thanks! Next | ok next
        let's move on | continue
        Can we skip this one? | I don't know, skip | Test me on forces
        siguiente | weiter | 下一题
        Hi, can you ask me another question? | can you quiz me? | what's next?
    """,
    "chat": "hi | Hello there! | Thank you so much | ok | ok, thanks | got it | gracias | 👍",
    "answer": """
        I don't know | idk | Is it friction? | friction? | What about friction? | 42 | no | yes
        Is friction the answer? | When it rubs on the ground it slows | What slows it is friction
        Roots help the plant to drink | The next bulb goes out | Hi, it is friction | high pressure
        Water can pass, so it is permeable | How fast it moves | It rubs, which is why it stops
        no sé | 摩擦力 | Friction, isn't it? | Could it be the air?
        Great Britain | - | Help T cells
        It is friction. Am I right? | It rubs on the floor, does it not?
    """,
}


@pytest.mark.parametrize(
    ("meant", "text"),
    [
        (meant, text.strip())
        for meant, listed in SAID.items()
        for text in listed.strip().replace("\n", "|").split("|")
    ],
)
def test_what_a_message_is(meant, text):
    assert intent(text, ASKED) == intent(text) == meant


def test_whatever_the_question_offers_or_accepts_is_an_answer():
    assert intent("Hello", exercise("Translate 'hola'.", ["hello"])) == "answer"
    keyword = exercise("Which does nothing?", ["pass"], choices=["pass", "continue", "help"])
    assert {intent(each, keyword) for each in ("continue", "help", "B?")} == {"answer"}
    assert intent("skip", keyword) == "next"
    assert intent("hint", exercise("Not thick?", ["thin"])) == "help"
