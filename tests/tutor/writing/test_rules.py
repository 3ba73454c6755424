import re
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel.documents import read_file, split_text
from satchel.prompt.material import Chunk
from satchel.tutor.writing import by_rule

GAP = "_____"
GLOSSARY = {
    "Osmosis": "the movement of water across a membrane",
    "Enzyme": "a protein that speeds up a reaction",
    "Mitosis": "the division of one nucleus into two",
}


def chunks_of(passages):
    return [Chunk(str(n), each.text, "notes", each.heading) for n, each in enumerate(passages)]


def questions(text):
    return by_rule(chunks_of(split_text(text)))


def asked(text):
    return [(each.prompt, each.answers) for each in questions(text)]


def among_others(text):
    """What a text gives in a topic that is not short of questions."""
    plenty = [
        Chunk("filler", f"The museum in {town} opened its doors to visitors in 1901.")
        for town in ("Ayr", "Bath", "Cork", "Deal", "Ely", "Fife", "Graz", "Hull", "Ince", "Jena")
    ]
    return [q for q in by_rule([*chunks_of(split_text(text)), *plenty]) if q.chunk_id != "filler"]


@pytest.mark.parametrize(
    ("marked", "answers"),
    [
        ("The change of a liquid into a gas is called [evaporation].", ["evaporation"]),
        ("[Osmosis] is the movement of water across a membrane.", ["Osmosis"]),
        ("A [covalent bond] is a link formed by shared electrons.", ["covalent bond"]),
        ("The [heart] is a muscular organ that pumps blood.", ["heart"]),
        ("Plants that shed leaves each autumn are known as [deciduous].", None),
        ("In economics, [inflation] refers to a general rise in prices.", ["inflation"]),
        ("[Ohm's law] states that current is proportional to voltage.", ["Ohm's law"]),
        ("[Density] is mass divided by volume.", ["Density"]),
        (
            "[Gross domestic product (GDP)] is the value of all goods made in a country.",
            ["Gross domestic product", "GDP"],
        ),
        (
            "The [windpipe, or trachea,] is the tube that carries air to the lungs.",
            ["windpipe", "trachea"],
        ),
        ("Plants turn light into sugar. This process is called [photosynthesis].", None),
        ("El paso de líquido a gas se llama [evaporación].", ["evaporación"]),
        ("La [photosynthèse] est la production de sucre par les plantes.", ["photosynthèse"]),
        ("植物利用阳光制造养分的过程称为[光合作用]。", ["光合作用"]),
        ("[惯性（inertia）]是指物体保持运动状态不变的性质。", ["惯性", "inertia"]),
    ],
)
def test_a_defined_term_is_left_as_a_gap(marked, answers):
    best = questions(re.sub(r"[\[\]]", "", marked))[0]
    assert (best.kind, best.prompt) == ("term", re.sub(r"\[.*\]", GAP, marked))
    assert best.answers == (answers or re.findall(r"\[(.*)\]", marked))


def test_emphasis_marks_a_term_where_the_stored_text_keeps_it():
    (only,) = by_rule([Chunk("c", "Plants lose water through **stomata** in the Amazon heat.")])
    assert only.prompt == f"Plants lose water through {GAP} in the Amazon heat."


@pytest.mark.parametrize(
    ("marked", "answers"),
    [
        ("Sound travels through air at [343 m/s].", ["343 m/s"]),
        ("Pure water boils at [100 °C] at sea level.", ["100 °C"]),
        ("Light crosses a vacuum at [3.0 × 10⁸ m/s].", ["3.0 × 10⁸ m/s"]),
        ("The Nile flows for [6,650 km (4,130 mi)] to the sea.", ["6,650 km"]),
        ("Nitrogen makes up [78]% of the air.", ["78", "78%"]),
        ("A human cell has [46] chromosomes in all.", ["46", "46 chromosomes"]),
        ("The Bastille was stormed on 14 July [1789].", ["1789"]),
        ("El Amazonas recorre unos [6400 km] hasta el mar.", ["6400 km"]),
        ("中华人民共和国成立于[1949]年，首都是北京。", ["1949"]),
    ],
)
def test_a_key_figure_is_asked_with_its_unit(marked, answers):
    (only,) = questions(re.sub(r"[\[\]]", "", marked))
    assert (only.kind, only.prompt) == ("number", re.sub(r"\[.*\]", GAP, marked))
    assert only.answers == answers


def test_a_year_must_be_exact():
    assert questions("The Berlin Wall fell in 1989.")[0].options[0].tolerance == 0


@pytest.mark.parametrize(
    "text",
    [
        "Most Windows 10 users received the update.",
        "Adult frogs grow to between 5 and 9 cm in length.",
        "The treaty's article 12 applies to all members.",
        "Lifting the box takes 30 N of force over 4 m of height.",
    ],
)
def test_a_label_a_range_or_an_example_s_data_is_no_key_figure(text):
    assert [each.kind for each in questions(text)] == ["term"]


@pytest.mark.parametrize(
    "layout",
    [
        "{}: {}\n\n",
        "- **{}** — {}\n",
        "1. {} - {}\n",
        "| {} | {} |\n",
        "{}\n: {}\n\n",
        "<dl><dt>{}</dt><dd>{}</dd></dl>\n",
        "{}: {}.\n",
    ],
)
def test_a_glossary_gives_gaps_and_a_match_however_it_is_laid_out(layout):
    header = "| Process | What it does |\n| --- | --- |\n" if "|" in layout else ""
    *gaps, match = questions(header + "".join(layout.format(*each) for each in GLOSSARY.items()))
    assert {q.answers[0]: q.prompt.rstrip(".") for q in gaps} == {
        term: f"{GAP}: {meaning}" for term, meaning in GLOSSARY.items()
    }
    meanings = [each.rstrip(".") for each in match.answers]
    assert dict(zip(match.choices, meanings, strict=True)) == GLOSSARY


def test_a_list_of_words_to_learn_is_a_glossary():
    assert (f"{GAP}: cat", ["el gato", "gato"]) in asked(
        "- el perro = dog\n- el gato = cat\n- la vaca = cow"
    )


def test_an_outline_is_no_glossary():
    outline = "- Basics of radio links: fading, noise\n- History of the field: valves, chips\n"
    assert among_others(outline + "- Design of a receiver: filters, mixers") == []


def test_notes_without_full_stops_are_asked_in_a_large_topic_too():
    notes = "- Rome defeats Carthage at Zama\n- Hannibal flees east to Syria\n"
    assert len(among_others(notes + "- Scipio returns home in triumph")) == 1


def test_a_table_is_asked_by_row_and_column():
    table = "Planet | Moons | Type\n-|-|-\nMars | 2 | rocky\nSaturn | 146 | gas giant"
    assert {(q.kind, q.prompt, *q.answers) for q in questions(table)} >= {
        ("number", f"Planet: Mars. Moons: {GAP}", "2"),
        ("term", f"Planet: Saturn. Type: {GAP}", "gas giant"),
    }


def test_choices_are_terms_of_the_same_material_and_look_alike():
    terms = {**GLOSSARY, "chloroplast": "the part of a cell that traps light"}
    found = questions("".join(f"{term}: {meaning}\n\n" for term, meaning in terms.items()))
    (choice,) = (each for each in found if each.kind == "choice")
    assert sorted(choice.choices) == ["Chloroplast", "Enzyme", "Mitosis", "Osmosis"]
    assert terms[choice.answers[0]] in choice.prompt


@pytest.mark.parametrize(
    "text",
    [
        "This is the reason that Venus became the hottest planet.",
        "It is the largest moon that orbits Saturn.",
        "In 1905, he published a paper on Brownian motion.",
        "The other two lie far beyond the orbit of Neptune.",
        "The orbit of Mars is drawn in Figure 3 for comparison.",
        "Osmosis is the process shown below.",
        "A 2 kg ball rolls at 3 m/s across the Physics laboratory.",
        "The crate weighs 50 N on the ramp. Calculate the friction on the crate.",
        "The net force is 50 - 20 = 30 N. The box has a mass of 10 kg.",
        "- Define osmosis and give an example from Biology.\n- Explain how enzymes work in cells.",
        "Students will be able to balance a chemical equation.",
        "Baker, R. (2020). Big data changes schools in America. Learning Review, 6(2), 27-52.",
        "# References\n\nOsmosis is the movement of water across a membrane.",
        "Cells and tissues ........ 12\n\nOrgans of the body ........ 31",
        "Home | Courses | Biology | Contact us | Log in",
        "Click Next to continue to the Genetics quiz.",
        "The derivative is the limit of $\\frac{f(x+h) - f(x)}{h} as the step shrinks.",
        "```\ntotal = sum(values)  # Total is the sum of all values.\n```",
        "Office: Room 12\n\nEmail: ada@example.org\n\nNote: the lab is closed on Fridays",
        "Week | Topic\n-|-\nWeek 1 | Cells\nWeek 2 | Genes",
        "Which planet is the closest to the Sun?",
        "如图所示，内接多边形的边越多就越接近圆。",
    ],
)
def test_what_cannot_stand_alone_is_not_asked(text):
    assert among_others(text) == []


def test_note_marks_asides_and_connectives_are_left_out():
    text = "However, osmosis is the movement of water (see Figure 3) across a membrane.[12]"
    assert asked(text) == [(f"{GAP} is the movement of water across a membrane.", ["Osmosis"])]


def test_a_question_does_not_give_its_answer_away():
    assert asked("Kinetic energy is the energy of motion: KE = ½mv².") == [
        (f"{GAP} is the energy of motion.", ["Kinetic energy"])
    ]
    (only,) = questions("Acceleration is the rate at which a body accelerates under gravity.")
    assert only.answers != ["Acceleration"]
    (only,) = questions("森林约占陆地面积的10%，储存了全球碳量的10%。")
    assert only.kind != "number"


def test_a_sentence_ends_after_a_unit():
    text = "The unit of work equals 1 J. Power is the rate of doing work."
    assert asked(text)[0] == (f"{GAP} is the rate of doing work.", ["Power"])


def test_wrapped_lines_of_a_text_file_are_one_sentence():
    text = (
        "Osmosis is the movement of water from a weak solution to a strong\none across a membrane."
    )
    assert by_rule([Chunk("c", text)])[0].prompt == GAP + text[7:].replace("\n", " ")


def test_a_heading_says_what_a_sentence_is_about():
    assert asked("# The Moon\n\nOne orbit of the moon takes about 27 days to complete.") == [
        (f"(The Moon) One orbit of the moon takes about {GAP} days to complete.", ["27", "27 days"])
    ]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("One morning the miller's daughter set out for Hamelin with a basket.", "Hamelin"),
        ("She hid it under the floorboards.", "floorboards"),
        ("- mitochondria make energy\n- ribosomes build proteins", "proteins"),
        ("Los romanos construyeron un acueducto en Segovia.", "Segovia"),
        ("Пётр основал город на берегах Невы.", "Невы"),
        ("पौधे सूर्य के प्रकाश से भोजन बनाते हैं।", "प्रकाश"),
        ("蔡伦改进了造纸术。", "造纸术"),
        ("植物は光合成によって養分を作る。", "光合成"),
        ("Birds migrate.", "migrate"),
    ],
)
def test_any_sentence_gives_something_to_study(text, answer):
    assert [answer] in [each.answers for each in questions(text)]


@pytest.mark.parametrize("text", ["", "Contents", "12 34 56", "x = 1", "* * *"])
def test_text_with_no_sentence_gives_nothing(text):
    assert by_rule([Chunk("c", text)]) == []


def test_the_sample_course_puts_its_definitions_first():
    folder = files("satchel.tutor") / "sample_course"
    paths = sorted(str(each) for each in folder.iterdir() if each.name.endswith(".md"))
    chunks = chunks_of(passage for path in paths for passage in read_file(path))
    found = by_rule(chunks)
    first = {each.answers[0].lower() for each in found[:14]}
    assert first >= {"acceleration", "inertia", "momentum", "power", "newton's third law"}
    assert found == by_rule(chunks)
    assert len({each.prompt for each in found}) == len(found)


PIECES = [
    *["Osmosis", "is called", "is a", "the", "water", "This", "3 kg", "1999", "in", "%", "of"],
    *["(DNA)", "**", "é", "İ", "称为", "光合作用", "的", "。", "\ud83d", "_____", "\0"],
    *[".", ". ", ": ", " | ", "\n", "\n\n", "- ", "(", ")", '"'],
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=40), st.sampled_from(" \t"))
def test_any_text_gives_questions_whose_answers_are_in_their_passage(pieces, space):
    chunk = Chunk("c", space.join(pieces), location=pieces[0] if pieces else "")
    for each in by_rule([chunk]):
        assert (each.chunk_id, each.step) == ("c", None)
        if each.kind != "match":
            assert each.prompt.count(GAP) == 1
            assert all(part in chunk.text.upper() for part in each.answers[0].upper().split())
