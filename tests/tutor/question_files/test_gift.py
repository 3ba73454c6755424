import json
import os
from pathlib import Path

import pytest
from lxml import etree

from satchel.tutor.exercises import Option
from tests.tutor.question_files.reading import good, only, pairs, read


def gift(text):
    return only("quiz.gift", text)


def test_titles_comments_and_escapes_leave_only_the_question():
    asked = gift(
        "// one\n::T\\:1:: Is 1\\=1\n// two\n  in \\{a\\}\\nC\\:\\\\new? {=\\~yes\\#} // three"
    )
    assert (asked.prompt, asked.answers) == ("Is 1=1 in {a}\nC:\\new?", ["~yes#"])


def test_a_title_alone_is_the_prompt():
    assert gift("::What slows a ball?:: {=friction}").prompt == "What slows a ball?"


def test_a_missing_word_leaves_a_gap():
    asked = gift("A ball {~speeds up =slows}\non grass.")
    assert (asked.prompt, asked.choices) == ("A ball _____ on grass.", ["speeds up", "slows"])


@pytest.mark.parametrize("word", ["F", "FALSE", "false"])
def test_true_or_false_is_a_choice_with_the_wrong_feedback_first(word):
    asked = gift(f"Ice sinks. {{{word} #Look again. #Yes. ####It is lighter.}}")
    assert asked.options == (Option("True", 0, "Look again."), Option("False", 1, "Yes."))
    assert (asked.kind, asked.explanation) == ("choice", "It is lighter.")


@pytest.mark.parametrize(
    ("answers", "credits", "several"),
    [
        ("=a ~%50%b ~c", [1, 0.5, 0], False),
        ("=a =b ~c", [1, 1, 0], False),
        ("~%100%a ~b", [1, 0], False),
        ("~%33.3%a ~%33.3%b ~%33.3%c ~%-100%d", [1 / 3, 1 / 3, 1 / 3, -1], True),
        ("=%75%a =%25%b ~c", [0.75, 0.25, 0], True),
        ("~%100%a ~%100%b ~c", [0.5, 0.5, 0], True),
    ],
)
def test_weights_become_credit(answers, credits, several):
    asked = gift(f"Which? {{{answers}}}")
    assert ([each.credit for each in asked.options], asked.several) == (credits, several)


@pytest.mark.parametrize(
    ("answers", "kind", "accepted"),
    [
        ("=drag =air resistance =%50%air =%0%*#No.", "term", ["drag", "air resistance"]),
        ("drag", "term", ["drag"]),
        ("=*drag*", "term", ["drag"]),
        ("=a\\*b =2*3", "term", ["a*b", "2*3"]),
        ("=air*resist*", "text", ["air*resist*"]),
        ("=<br>", "term", ["<br>"]),
        ("=The air pushes back on it.", "text", ["The air pushes back on it."]),
        ("", "text", []),
        ("####Mention drag.", "text", []),
    ],
)
def test_typed_answers(answers, kind, accepted):
    asked = gift(f"What slows it? {{{answers}}}")
    assert (asked.kind, asked.answers) == (kind, accepted)


@pytest.mark.parametrize(
    ("answers", "options"),
    [
        ("-4", [Option("-4", tolerance=0)]),
        ("9,8:0,1", [Option("9.8", tolerance=0.1)]),
        ("6.02e23:1e21", [Option("6.02e23", tolerance=1e21)]),
        ("0.1..0.3", [Option("0.2", tolerance=0.1)]),
        ("-5..-1 ~#No.", [Option("-3", tolerance=2)]),
        ("=10:0#Yes =%50%10:2", [Option("10", 1, "Yes", 0), Option("10", 0.5, "", 2)]),
    ],
)
def test_numbers(answers, options):
    asked = gift(f"How much? {{#{answers}}}")
    assert (asked.kind, list(asked.options)) == ("number", options)


def test_a_match_may_have_spare_partners():
    asked = gift("Pair. {=mass -> kg =force->N = -> J}")
    assert (asked.choices, asked.answers) == (["mass", "force"], ["kg", "N"])
    assert asked.partners == ["J", "kg", "N"]


@pytest.mark.parametrize(
    ("source", "prompt"),
    [
        ("[html]<p>Is 10<sup>3</sup> &gt;&nbsp;2?</p><p>Say.</p>", "Is 10³ > 2?\nSay."),
        ("Is <b>this</b> R&amp;D?", "Is this R&D?"),
        ("What does <p> mean if a<b?", "What does <p> mean if a<b?"),
        ("[plain]Is <b>this</b> &amp;?", "Is <b>this</b> &amp;?"),
        ("[markdown]Is **this**\n- so?", "Is **this**\n- so?"),
        ("[Fe] is what?", "[Fe] is what?"),
        ("Is $$\\frac{x^{2}}{2}$$ even?", "Is $$\\frac{x^{2}}{2}$$ even?"),
    ],
)
def test_markup_becomes_plain_text(source, prompt):
    assert gift(source + " {T}").prompt == prompt


def test_answers_inherit_the_format_and_feedback_does_without_its_picture():
    asked = gift('[html]Q? {=<p>a</p>#<i>Yes</i> ~[plain]<p> ####See <img src\\="x.png">}')
    assert asked.options == (Option("a", 1, "Yes"), Option("<p>", 0))
    # The older libxml2 in lxml for Windows wraps loose text in a paragraph, where it gets a mark.
    assert asked.explanation == ("See" if etree.LIBXML_VERSION >= (2, 14) else "See [picture]")


def test_an_equals_sign_inside_an_answers_own_line_is_text():
    assert gift("Which? {\n=F = ma\n~F=m/a #As a = F/m.\n}").choices == ["F = ma", "F=m/a"]


@pytest.mark.parametrize(
    ("category", "step"),
    [
        ("$course$/top/Physics/Forces", "Forces"),
        ("top/Speed in m//s/", "Speed in m/s"),
        ("$course$/top", None),
        ("$course$/top/Default for PHY 101", None),
    ],
)
def test_the_category_is_the_step(category, step):
    text = f"One {{T}}\n\n$CATEGORY: Old\n\n$CATEGORY: {category}\nTwo {{T}}\n\nThree {{F}}"
    assert [each.step for each in good("a.gift", text)] == [None, step, step]


@pytest.mark.parametrize("between", ["\n", "\n\n\n", "\n \t\n", "\n// next\n", "\r\n\r\n", "\r"])
def test_questions_are_parted_with_or_without_a_blank_line(between):
    questions = [
        "One? {=a}",
        "Two\nlines? {\n=b\n\n~c\n}",
        "::T::\nA {=d} in\nthe text.",
        "Four?\n{F}",
    ]
    assert pairs(good("a.gift", between.join(questions))) == [
        ("One?", ["a"]),
        ("Two lines?", ["b"]),
        ("A _____ in the text.", ["d"]),
        ("Four?", ["False"]),
    ]


@pytest.mark.parametrize("between", ["\n", "\n\n"])
@pytest.mark.parametrize("unclosed", ["Two? {=a ~b", "Two? {\n=a\n~b", "Two? {T", "Two? {"])
def test_an_unclosed_brace_swallows_nothing(unclosed, between):
    added, skipped = read("a.gift", between.join(["One? {T}", unclosed, "Three,\nwrapped? {=c}"]))
    assert [each.prompt for each in added] == ["One?", "Three, wrapped?"]
    assert [(each.line, each.reason[:17]) for each in skipped] == [
        (1 + len(between), "A { is not closed")
    ]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("Read chapter 2 first.", "description"),
        ("Q? =a ~b}", "has no {"),
        ("A {=b} and {=c}.", "one pair"),
        ("A {1:SHORTANSWER:=b}.", "Cloze"),
        ("int f() {\nreturn 1;\n}\nWhat is f? {=1}", "one pair"),
        ("Q? {~a ~b}", "no right answer"),
        ("Q? {~%50%a ~b}", "full credit"),
        ("Q? {~%150%a ~b}", "-100% to 100%"),
        ("Q? {=a ~a}", "the same"),
        ("Q? {#ten}", "no plain number"),
        ("Q? {#1,500}", "no plain number"),
        ("Q? {#5:-1}", "tolerance"),
        ("Q? {=a -> 1 =b}", "arrow"),
        ("{=a ~b}", "no text"),
        ('[html]This? <img src\\="@@PLUGINFILE@@/a.png" alt\\="x"> {T}', "picture"),
        ('Which? {=<img src\\="a.png"> ~b}', "picture"),
        ("[markdown]This? ![](a.png) {T}", "picture"),
    ],
)
def test_a_bad_question_is_skipped_by_line(bad, cause):
    added, (skipped,) = read("a.gift", f"One? {{T}}\n\n// note\n{bad}\n\nTwo? {{F}}\n")
    assert [each.prompt for each in added] == ["One?", "Two?"]
    assert skipped.line == 4
    assert cause in skipped.reason


def test_the_public_samples_agree_with_their_parse():
    if not (shared := os.environ.get("SATCHEL_SAMPLE_DATA")):
        pytest.skip("SATCHEL_SAMPLE_DATA names no folder of sample data")
    kinds = {"MC": "choice", "TF": "choice", "Short": "term", "Numerical": "number"}
    kinds |= {"Matching": "match", "Essay": "text"}
    compared = 0
    for file in Path(shared, "gift").glob("*.gift"):
        parsed = [
            q for q in json.loads(file.with_suffix(".json").read_bytes()) if q["type"] in kinds
        ]
        added = good(file.name, file.read_bytes()) if parsed else []
        for asked, expected in zip(added, parsed, strict=True):
            compared += 1
            assert asked.kind == kinds[expected["type"]]
            if expected["stem"]["format"] == "html":
                assert "<" not in asked.prompt
                continue
            assert asked.prompt.replace(" ", "") == expected["stem"]["text"].replace(" ", "")
            if expected["type"] in ("MC", "Short"):
                assert [(each.text, each.credit > 0, each.feedback) for each in asked.options] == [
                    (
                        each["text"]["text"],
                        (each["weight"] or each["isCorrect"]) > 0,
                        (each["feedback"] or {"text": ""})["text"],
                    )
                    for each in expected["choices"]
                ]
    assert compared
