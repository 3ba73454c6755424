"""`satchel quiz`, and lessons in the terminal chat."""

import json

import pytest

from satchel import Satchel
from satchel.cli import build_parser
from tests.cli.screen import on_screen
from tests.support.homes import satchel

STEPS = ["Name the forces", "Use units"]
NOTES = "Friction is the force that slows a rolling ball."
WHY = "Why does a rolling ball stop?"
UNSURE = "The grass rubs against it until all of its energy has turned into heat."
RULING = '{"verdict": "correct", "feedback": "That is friction."}'


def add_physics(app):
    app.topics.add_text("physics", NOTES, source="notes")
    app.topics.describe("physics", rubric=STEPS)
    choices = ["Magnetism", "Friction"]
    app.quiz.add("physics", "What slows a ball?", ["Friction"], choices=choices, step="1")
    app.quiz.add("physics", "What is 2*3*4 m?", ["24 m"], step="2")


@pytest.fixture
def bare(tmp_path):
    """A home with the default config, and no model on disk."""
    with Satchel(tmp_path / "bare", background=False) as app:
        add_physics(app)
    return app.home


@pytest.fixture
def quiet(home):
    """With no background work, so that only the command marks what is pending."""
    with Satchel(home, background=False) as app:
        yield app


def test_a_pipe_is_quizzed_with_no_model_and_no_network(bare):
    done = satchel(bare, "quiz", "physics", "--count", "2", input="hint\nb\n\n7 m\nunread\n")
    assert done.returncode == 0
    first, second = done.stdout.split("Question 2")
    helped, marked = first.split("Correct.")
    assert "  A) Magnetism\n  B) Friction\nThis was not taken as an answer" in helped
    assert (NOTES in helped, f"From notes: {NOTES}" in marked) == (False, True)
    assert "Name the forces: 0% → 50%\nMastery of the topic: 0% → 25%" in marked
    assert ("Incorrect." in second, "Model answer: 24 m" in second) == (True, True)
    assert done.stderr.endswith("1 correct, 1 incorrect\n")


def test_skipping_goes_round_the_questions_and_stores_nothing(run, quiet):
    add_physics(quiet)
    out = run("quiz", "physics", "--json", typed="skip\n/skip\nNext\nquit\nB\n")[1]
    asked = [json.loads(line)["step"] for line in out.splitlines()]
    assert (asked, quiet.quiz.marks("physics")) == (STEPS * 2, [])


def test_a_word_for_leaving_can_be_the_answer(run, quiet):
    quiet.quiz.add("python", "Which function advances an iterator?", ["next"])
    out = run("quiz", "python", "--json", "--count", "1", typed="next\n")[1]
    assert json.loads(out.splitlines()[1])["verdict"] == "correct"


def test_a_step_is_chosen_by_its_number(run, quiet):
    add_physics(quiet)
    assert "2*3*4" in run("quiz", "physics", "--step", "2")[1]
    assert "2.    0%  not tried  Use units" in run("progress")[1]
    for args in (("quiz", "physics", "--step"), ("chat", "--topic", "physics", "--target")):
        code, _, err = run(*args, "3")
        assert (code, "There is no step 3" in err) == (1, True)
    assert run("ask", "24 m", "--topic", "physics", "--target", "3")[0] == 1
    run("ask", "24 m", "--topic", "physics", "--target", "2", "--session", "s")
    assert [each.validation_target for each in quiet.sessions.list()] == ["Use units"]


def test_a_match_is_answered_on_a_terminal(quiet):
    quiet.quiz.add("units", "Match the units.", {"force": "newton", "energy": "joule"})
    with on_screen(quiet.home, "quiz", "units") as screen:
        screen.wait_for("1. force", "2. energy", "A) joule", "B) newton", ">")
        screen.enter("bananas")
        screen.wait_for("does not pair", ">")
        screen.enter("1B 2A")
        screen.wait_for("Correct.", "0% → 50%", "Question 2", ">")
        screen.enter("/quit")
        screen.wait_for("1 correct")


def test_a_pending_answer_is_marked_at_once_by_a_backend_in_reach(run, quiet, provider):
    quiet.quiz.add("physics", WHY, ["Friction slows it."])
    provider.reply = RULING
    _, out, err = run("quiz", "physics", "--count", "1", typed=UNSURE)
    assert f"Now marked: {WHY}\nCorrect. That is friction." in out
    assert ("0% → 50%" in out, err.endswith("\n1 correct\n")) == (True, True)


def test_offline_an_answer_waits_until_it_is_marked_or_overridden(run, quiet, provider):
    quiet.quiz.add("physics", WHY, ["Friction slows it."])
    provider.stop()
    _, out, err = run("quiz", "physics", typed=f"{UNSURE}\n{UNSURE} Then it rests.\n")
    assert ("Mastery" in out, "Waiting for a mark: 2 answers" in err) == (False, True)
    assert "Waiting for a mark: 2 answers" in run("progress")[1]
    assert f"Answer: {UNSURE}\nModel answer: Friction slows it." in run("quiz", "pending")[1]
    first, _ = json.loads(run("quiz", "pending", "physics", "--mark", "--json")[1])
    assert json.loads(run("quiz", "override", first["id"], "partial", "--json")[1])["counted"]
    provider.reply = RULING
    provider.start()
    assert "No answer waits" in run("quiz", "pending", "--mark")[2]
    assert [each.verdict for each in quiet.quiz.marks("physics")] == ["partial", "correct"]


def test_files_go_in_past_a_bad_question_and_an_unreadable_file(run, quiet, tmp_path):
    gift, exported = tmp_path / "week.gift", tmp_path / "out.gift"
    gift.write_text("Unit of force? {=newton ~joule}\n\nNo right one {~a ~b}\n")
    code, out, err = run("quiz", "add", "physics", str(tmp_path / "absent.csv"), str(gift))
    assert (code, out) == (1, f"{gift}: 1 question added, 0 unchanged, 1 skipped\n")
    assert ("absent.csv" in err, f"Skipped {gift}, line 3: " in err) == (True, True)
    assert "Wrote 1 question" in run("quiz", "export", "physics", str(exported))[2]
    code, out, _ = run("quiz", "add", "physics", str(exported), "--json")
    assert (code, json.loads(out)) == (0, {"added": [], "skipped": [], "unchanged": 1})
    (listed,) = json.loads(run("quiz", "list", "physics", "--json")[1])
    assert [run("quiz", "remove", listed["id"])[0] for _ in range(2)] == [0, 1]


def test_questions_are_generated_offline(run, quiet, provider):
    provider.stop()
    quiet.topics.add_sample("physics")
    made = json.loads(run("quiz", "generate", "physics", "--count", "2", "--json")[1])
    listed = run("quiz", "list", "physics")[1].splitlines()
    assert (len(made), [row.split()[0] for row in listed]) == (2, [each["id"] for each in made])


@pytest.mark.parametrize(
    ("line", "verb", "topic"),
    [
        ("physics", "_study", "physics"),
        ("--count 3 physics", "_study", "physics"),
        ("--home list physics", "_study", "physics"),
        ("--home there list physics", "_list", "physics"),
        ("study list", "_study", "list"),
        ("study study", "_study", "study"),
        ("list list", "_list", "list"),
    ],
)
def test_a_topic_may_be_named_like_a_verb(line, verb, topic):
    args = build_parser().parse_args(["quiz", *line.split()])
    assert (args.run.__name__, args.topic) == (verb, topic)


def test_a_question_cannot_drive_the_terminal(run, quiet, provider):
    provider.stop()
    escape = "\x1b]0;title\x07"
    quiet.quiz.add("t", f"Why {escape}?", [f"Friction slows it {escape}."], step=f"Step {escape}")
    outputs = [
        run("quiz", "t", typed=f"{UNSURE} {escape}"),
        run("quiz", "pending"),
        run("quiz", "list", "t"),
        run("quiz", "override", quiet.quiz.marks("t")[0].id, "correct"),
        run("progress", "t"),
        run("chat", "--topic", "t", "--mode", "quiz", typed="next\n/progress\n"),
    ]
    for _, out, err in outputs:
        assert ("title" in out + err, set("\x1b\x07") & set(out + err)) == (True, set())


def test_the_tutor_opens_a_quiz_with_no_model_and_asks_once(bare):
    with on_screen(
        bare, "chat", "--session", "s", "--topic", "physics", "--mode", "quiz"
    ) as screen:
        assert "no model" not in screen.wait_for("What slows a ball?", "B. Friction", ">")
    with on_screen(bare, "chat", "--session", "s") as screen:
        screen.wait_for("What slows a ball?", ">")
        screen.enter("B")
        screen.wait_for("Correct.", "What is 2*3*4 m?", ">")
        screen.enter("/mode validation 1")
        screen.wait_for("Target: Name the forces", "What slows a ball?", ">")
        screen.enter("Can you give me a hint?")
        screen.wait_for("has no model yet")
    stored = json.loads(satchel(bare, "sessions", "show", "s", "--json").stdout)
    assert [each["role"] for each in stored[:2]] == ["assistant", "user"]


def test_the_chat_changes_its_topic_and_mode_and_shows_progress(run, quiet):
    add_physics(quiet)
    lines = ["/topic", "/topic nope", "/topic physics", "Who painted the Mona Lisa?", "/mode nope"]
    lines += ["/mode quiz", "next", "B", "/progress", "/mode chat"]
    _, out, err = run("chat", "--session", "s", typed="\n".join(lines))
    said = ["plain chat.\nTopics: physics", "Mode: explain. Topic: physics.", "course has nothing"]
    said += ["Mode: quiz. Topic: physics.", "Correct.", "physics: 25% mastered"]
    assert [out.count(each) for each in said] == [1] * len(said)
    assert ("no topic 'nope'" in err, "Give explain" in err) == (True, True)
    assert quiet.sessions.get("s").type == "chat"


def test_a_mark_is_shown_under_a_models_reply(run, provider):
    provider.reply = RULING
    _, _, err = run("ask", UNSURE, "--target", "Say why a ball stops")
    assert "Correct. That is friction." in err
