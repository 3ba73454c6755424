import pytest

from tests.tutor.question_files.reading import good, only, pairs, read, refusal

BOTH = [("Where is the Élysée, roughly?", ["Paris"]), ("What is 6 times 7?", ["42"])]
ONE, TWO = (prompt for prompt, _ in BOTH)


@pytest.mark.parametrize(
    "text",
    [
        f'question,answer\n"{ONE}",Paris\n{TWO},42\n',
        f"QUESTION ; Answer:\r\n{ONE} ; Paris\r\n{TWO} ; 42",
        f"Q\tA\n{ONE}\tParis\n{TWO}\t42\n",
        f'sep=^\nQuestion^Answer\n{ONE}^Paris\n{TWO}^="42"\n',
        f"Quiz 1, week 2;;;\n;;;\n;Frage;;Lösung\n;{ONE};;Paris\n;;;\n;{TWO};;42\n;;;\n",
        f"Question #|Respuesta correcta|Points|Pregunta\n1|Paris|2|{ONE}\n2|42|2|{TWO}\n3|||\n",
        f"问题;答案\n{ONE};Paris\n问题;答案\n{TWO};42\n",
        f'"Question (required)", "Answer"\n"{ONE}", "Paris" \n"{TWO}", "42",\n',
        f'"{ONE}",Paris\n{TWO},42\n',
        f"My quiz\n\nParis;{ONE}\n42;{TWO}\n",
        f"1;{ONE};Paris\n2;{TWO};42\n",
    ],
)
def test_the_ways_it_is_saved_give_the_same_questions(text):
    assert pairs(good("quiz.CSV", text)) == BOTH


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["a.tsv", "a.txt"])
def test_excels_encodings(name, encoding):
    text = f"Question\tAnswer\r\n{ONE}\tParis\r\n{TWO}\t42\r\n"
    text += "Où est né Molière, l’auteur de « Tartuffe » ?\tÀ Paris, près des Halles\r\n"
    assert pairs(good(name, text.encode(encoding)))[:2] == BOTH


@pytest.mark.parametrize(
    "table",
    [
        "Question,A,B,C,D,Answer\nQ?,Bonn,Oslo,Rome,,b",
        "Question,A,B,C,Answer\nQ?,A) Bonn,B) Oslo,C) Rome,B) Oslo",
        "Answer,Option 3,Option 1,Option 2,Question\n2,Rome,Bonn,Oslo,Q?",
        "question,option_a,option_b,option_c,correct_option\nQ?,Bonn,Oslo,Rome,Option B",
        "questionText,optionA,optionB,optionC,correctAnswer\nQ?,Bonn,Oslo,Rome,optionB",
        "Question,Choice1,Choice2,Choice3,Key\nQ?,Bonn,Oslo,Rome,oslo",
        "Question - max 120,Answer 1,Answer 2,Answer 3,Correct answer(s)\nQ?,Bonn,Oslo,Rome,2",
        "Question,Answer,Wrong answer 1,Wrong answer 2\nQ?,Oslo,Rome,Bonn",
        "Question,Answer,Distractors\nQ?,Oslo,Rome; Bonn",
        "Question,Options,Answer\nQ?,Bonn | Oslo | Rome,B",
    ],
)
def test_choices_and_the_ways_to_name_the_right_one(table):
    asked = only("a.csv", table)
    assert (asked.choices, asked.answers) == (["Bonn", "Oslo", "Rome"], ["Oslo"])


@pytest.mark.parametrize("answer", ["A, C", "a and c", "AC", "1;3", "Ａ，Ｃ", "Bonn|Rome"])
def test_several_right_choices(answer):
    asked = only("a.csv", f'Question,A,B,C,Answer\nQ?,Bonn,Oslo,Rome,"{answer}"')
    assert (asked.several, asked.answers) == (True, ["Bonn", "Rome"])


def test_a_number_that_is_text_and_place_follows_the_other_rows():
    table = "Question,Option 1,Option 2,Option 3,Answer\n1+1?,2,3,4,2\n"
    assert good("a.csv", table + "Q?,x,y,z,y")[0].answers == ["2"]
    assert good("a.csv", table + "Q?,x,y,z,3")[0].answers == ["3"]
    assert "one choice's text and another's number" in read("a.csv", table)[1][0].reason
    assert only("a.csv", "Question,A,B,C,Answer\n1+1?,2,3,4,2").answers == ["2"]


def test_choices_counted_from_zero_are_not_misread():
    added, skipped = read("a.csv", "Question,A,B,Answer\nQ?,x,y,0\nR?,x,y,1")
    assert (added, [each.line for each in skipped]) == ([], [2, 3])


@pytest.mark.parametrize(
    ("header", "cells", "kind", "answers"),
    [
        ("Answer", "drag | air resistance", "term", ["drag", "air resistance"]),
        ("Accepted answers", "drag; friction", "term", ["drag", "friction"]),
        ("Answer", "red; blue", "term", ["red; blue"]),
        ("Answer,Answer 2,Also accept", "drag,,air", "term", ["drag", "air"]),
        ("Answer", "P(A|B)", "term", ["P(A|B)"]),
        ("Answer", "|x|", "term", ["|x|"]),
        ("Answer", "=A1+B1", "term", ["=A1+B1"]),
        ("Answer", '"Hamlet" and "Lear"', "term", ['"Hamlet" and "Lear"']),
        ("Answer", "TRUE", "choice", ["True"]),
        ("Answer,Type", "F,True/False", "choice", ["False"]),
        ("Answer,Type", "1066,Short answer", "term", ["1066"]),
        ("Answer,Type", "1066,Recall", "number", ["1066"]),
        ("Answer,Kind", ",Essay", "text", []),
        ("Answer", "mass -> kg; force -> N", "match", ["kg", "N"]),
        ("Answer,Unit", "9.8,m/s²", "number", ["9.8 m/s²"]),
        ("Answer,Unit", "9.8,Unit 3", "number", ["9.8"]),
        ("Answer,Unit", "9.8,Forces", "number", ["9.8"]),
    ],
)
def test_typed_answers(header, cells, kind, answers):
    asked = only("a.csv", f"Question,{header}\nWhat is it?,{cells}")
    assert (asked.kind, asked.answers) == (kind, answers)


@pytest.mark.parametrize(
    ("cells", "answer", "tolerance"),
    [
        ("9,8;0,1", "9,8", 0.1),
        ("200 m;±5%", "200 m", 10),
        ("50%;5%", "50%", 5),
        ("9.8 ± 0.2 N;", "9.8 N", 0.2),
        ("7;", "7", None),
        ("９．８;０．１", "9.8", 0.1),
    ],
)
def test_tolerance(cells, answer, tolerance):
    (option,) = only("a.csv", f"Question;Answer;Tolerance\nHow much?;{cells}").options
    assert (option.text, option.tolerance) == (answer, tolerance)


@pytest.mark.parametrize(
    ("answer", "other", "meant"),
    [
        ("1.500", "9,81", ["1500"]),
        ("1,500 m", "0,125", ["1.500 m"]),
        ("1,500", "9.81", ["1,500"]),
        ("3.142", "7", ["3.142"]),
        ("1,500", "7", None),
    ],
)
def test_the_other_numbers_say_what_a_comma_or_point_means(answer, other, meant):
    added, skipped = read("a.csv", f"Question;Answer\nOne?;{other}\nTwo?;{answer}")
    assert [each.answers for each in added[1:]] == ([meant] if meant else [])
    assert ["thousands" in each.reason for each in skipped] == ([] if meant else [True])


def test_a_total_is_no_question():
    added, (skipped,) = read("a.csv", f"Question,Answer\n{TWO},42\nTotal,42")
    assert (pairs(added), skipped.line) == (BOTH[1:], 3)


def test_step_and_explanation():
    asked = only("a.csv", 'Topic,Question,Answer,Feedback\nForces,Q?,drag,"Air\n""pushes""."')
    assert (asked.step, asked.explanation) == ("Forces", 'Air\n"pushes".')


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("Q?,,,,,", "no answer"),
        (",drag,,,,", "no text"),
        ("Q?,red, green,,,,blue", "double quotes"),
        ("In Rome, who rules,mayor,,,,", "double quotes"),
        ("In Rome, who rules?,mayor", "double quotes"),
        ("Q?,red, green,,,,", "double quotes"),
        ("Q?,1,500,,,,", "double quotes"),
        ('"Q?,drag,,,,', "not closed"),
        ("Half?,02-Jan,,,,", "fraction"),
        ("Q?,#NAME?,,,,", "#NAME?"),
        ("Q?,C,x,y,,", "none of the choices"),
        ("Q?,x,,,riddle,", "no kind 'riddle'"),
        ("Q?,x,,,choice,", "none of the choices"),
        ("Q?,5 m,,,,2 cm", "tolerance"),
        ("Q?,5 km,,,,2 m", "tolerance"),
    ],
)
def test_a_bad_row_is_skipped_by_line(bad, cause):
    table = f'Question,Answer,A,B,Kind,Tolerance\n"One\nmore?",a,,,term,\n\n{bad}\n"Two?",b,,,,\n'
    added, (skipped,) = read("a.csv", table)
    assert [each.prompt for each in added] == ["One\nmore?", "Two?"]
    assert skipped.line == 5
    assert cause in skipped.reason


def test_a_header_in_unknown_words_is_no_question():
    added, (skipped,) = read("a.csv", f"Swali;Jibu\n{ONE};Paris\n{TWO};42")
    assert (pairs(added), skipped.line) == (BOTH, 1)


@pytest.mark.parametrize(
    ("table", "fix"),
    [
        ("name,age\nAda,12\nBen,13", '"Question"'),
        ("What is it?,a,b\nWho is it?,c,d", '"Question"'),
        ("Question\nWhat is it?", '"Answer"'),
        ("Question,A,B\nQ?,x,y", '"Correct answer"'),
        ("Question,Answer 1,Answer 2,Answer 3\nQ?,x,y,z", '"Correct answer"'),
        ("Question,Answer,Question,Answer\nQ?,x,R?,y", "two question columns"),
        ("Question,Answer,Correct\nQ?,x,TRUE\nQ?,y,FALSE", "its own row"),
        ("Question,Answer\n", "holds no question"),
    ],
)
def test_a_table_that_leaves_a_doubt_is_refused(table, fix):
    assert fix in str(refusal("a.csv", table))
