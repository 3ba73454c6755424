"""Being tested in the page, on a laptop that has no network and no model."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.page.test_page import ask, button
from tests.support.homes import configure
from tests.support.waiting import eventually

NOTES = """\
# Cells

## Organelles

A **ribosome** is the part of a cell that builds proteins from amino acids.

A **vacuole** is a sac of fluid that stores water and salts in a plant cell.

## Division

**Mitosis** is the division of one nucleus into two identical nuclei.

**Meiosis** is the division that halves the number of chromosomes to make gametes.
"""


@pytest.fixture
def home(tmp_path):
    return configure(tmp_path / "home", local={"kind": "llama", "model": "missing.gguf"})


@pytest.fixture
def asked(app, page):
    """Begins a test on one question, and gives its form."""

    def begin(prompt, **parts):
        app.topics.add_text("cells", NOTES, source="notes.md")
        app.quiz.add("cells", prompt, step="Organelles", **parts)
        page.get_by_label("Topic", exact=True).select_option("cells")
        button(page, "Test me: Organelles").click()
        expect(form(page)).to_be_visible()
        return form(page)

    return begin


def form(page):
    return page.locator("form.asked")


def mark(page):
    return page.locator("#thread .grade").last


def answer(page, text):
    page.get_by_label("Your answer", exact=True).fill(text)
    page.keyboard.press("Enter")


def upload(page, control, name, text):
    with page.expect_file_chooser() as chooser:
        button(page, control).click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def test_a_file_is_studied_at_once_and_its_marks_outlast_a_reload(page, app):
    upload(page, "Add files", "notes.md", NOTES)
    page.get_by_label("Name", exact=True).fill("cells")
    page.keyboard.press("Enter")
    button(page.locator("#course"), "Test me").dblclick(delay=150)
    expect(form(page)).to_be_visible()
    [session] = app.sessions.list()
    chat = app.session(session.id)
    question = chat.question(chat.messages()[0])
    [right, *_] = question.answers
    expect(page.locator("#thread")).not_to_contain_text(right)
    answer(page, right)
    expect(mark(page).locator(".verdict")).to_have_text("Correct")
    expect(page.locator("#mastery h2 span")).to_have_text("25%")
    page.reload()
    expect(mark(page)).to_contain_text(right)
    mark(page).get_by_text(f"notes.md · Cells > {question.step}").click()
    expect(mark(page).locator("blockquote")).to_contain_text(right, use_inner_text=True)
    assert page.locator("#thread").inner_text().count(question.prompt) == 1
    expect(button(page, "Regenerate").or_(button(page, "Improve"))).to_have_count(0)
    assert (session.type, app.models.downloads()) == ("quiz", [])


def test_one_choice_is_a_button_and_its_text_stays_text(page, app, asked):
    prompt = "Is <i>2*3*4</i> __less__ than $x^2$?"
    question = asked(prompt, answers=["A"], choices=["B", "A", "# $y_1$", "skip"])
    expect(question.locator("legend")).to_contain_text("Is <i>2*3*4</i> __less__ than x")
    expect(question.locator(".katex-html")).to_have_text(["x2", "y1"])
    button(question, "D skip").dblclick(delay=150)
    expect(mark(page).locator(".verdict")).to_have_text("Not right")
    assert len(app.quiz.marks("cells")) == 1


def test_an_answer_given_before_its_turn_has_closed_is_kept(page, app, asked):
    openings = []
    page.route("**/start", lambda route: openings.append((route, route.fetch())))
    question = asked("Which stores water?", answers=["Vacuole"], choices=["Femur", "Vacuole"])
    question.get_by_role("button", name="Vacuole").click()
    # A round trip lets the click take effect, and lets the route's handler run.
    eventually(lambda: page.evaluate("fetch('static/icon.svg').then(() => true)") and openings)
    [(route, response)] = openings
    route.fulfill(response=response)
    expect(mark(page).locator(".verdict")).to_have_text("Correct")
    assert len(app.quiz.marks("cells")) == 1


def test_several_choices_are_ticked_by_keyboard_and_the_mark_is_read_first(page, app, asked):
    choices = ["Ribosome", "Femur", "Vacuole"]
    page.set_viewport_size({"width": 1100, "height": 500})
    asked("Which are organelles?", answers=choices[::2], choices=choices)
    app.quiz.add("cells", "What builds proteins?", answers=["ribosome"], step="Organelles")
    expect(page.get_by_role("group", name="Which are organelles?")).to_be_focused()
    for key in ("Tab", "Space", "Tab", "Tab", "Space", "Enter"):
        page.keyboard.press(key)
    expect(mark(page).locator(".verdict")).to_be_in_viewport()
    expect(page.get_by_label("Your answer", exact=True)).to_be_focused()
    expect(form(page).get_by_role("group")).to_have_accessible_name(
        re.compile(r"^Correct .* What builds proteins\?$")
    )


def test_a_match_keeps_what_was_chosen_while_the_page_changes(page, app, asked):
    pairs = {"Ribosome": "proteins", "Vacuole": "water"}
    question = asked("Match them.", answers=pairs)
    question.get_by_label("Ribosome").select_option("proteins")
    app.session(app.sessions.list()[0].id).rename("Renamed elsewhere")
    expect(page.locator("h1")).to_have_text("Renamed elsewhere")
    question.get_by_label("Vacuole").select_option("water")
    button(page, "Check").click()
    expect(mark(page).locator(".verdict")).to_have_text("Correct")


def test_a_repeat_is_not_counted_and_a_verdict_is_overridden(page, asked):
    asked("How far is it?", answers=["1.5 km"])
    page.get_by_label("Your answer", exact=True).fill("1500 m")
    page.reload()
    button(page, "Check").click()
    expect(page.locator("#mastery")).to_contain_text("50%")
    expect(mark(page)).not_to_contain_text("Not counted")
    answer(page, "1500 m")
    expect(mark(page)).to_contain_text("Not counted")
    button(mark(page), "Wrong").click()
    expect(mark(page).locator(".verdict")).to_contain_text("Not right")
    expect(button(mark(page), "Wrong")).to_be_focused()
    expect(page.locator("#mastery")).not_to_contain_text("50%")
    button(page, "Your answers").click()
    button(page.get_by_role("dialog"), "Partly").last.click()
    expect(page.get_by_role("dialog").locator(".verdict")).to_contain_text(["Partly right"] * 2)


def test_a_pending_answer_waits_in_the_panel_and_turns_into_its_verdict(page, app, asked):
    asked("Why does a wilted plant recover?", answers=["Its vacuoles fill with water."])
    answer(page, "Osmosis makes it turgid again")
    expect(mark(page).locator(".verdict")).to_have_text("Waiting for a mark")
    expect(page.locator("#pending li p")).to_contain_text(["wilted", "turgid", "vacuoles fill"])
    button(page, "Mark now").click()
    expect(page.locator("#pending")).to_contain_text("No backend")
    app.quiz.override(app.quiz.pending()[0].id, "correct")
    expect(mark(page).locator(".verdict")).to_contain_text("Correct")
    expect(page.locator("#pending")).to_be_hidden()
    expect(page.locator("#mastery")).to_contain_text("50%")


def test_a_hint_needs_no_model_and_skipping_marks_nothing(page, app, asked):
    question = asked("What builds proteins?", answers=["ribosome"])
    app.quiz.add("cells", "What stores water?", answers=["vacuole"], step="Organelles")
    button(page, "Hint").click()
    expect(question.locator("summary")).to_have_text("notes.md · Cells > Organelles")
    expect(question).not_to_contain_text("ribosome", use_inner_text=True)
    button(page, "Skip").click()
    expect(form(page)).to_contain_text("What stores water?")
    assert (app.quiz.marks("cells"), app.models.downloads()) == ([], [])


def test_an_answer_that_names_no_choice_is_asked_for_again(page, asked):
    asked("Which stores water?", answers=["Vacuole"], choices=["Femur", "Vacuole"])
    ask(page, "Bananas")
    expect(page.locator(".message").last).to_contain_text("That is none of the choices.")
    expect(form(page).get_by_role("button", name="Vacuole")).to_be_visible()
    expect(page.locator("#question")).to_be_focused()


def test_material_that_yields_no_question_says_so(page, app):
    app.topics.add_text("chat", "Hi")
    page.get_by_label("Topic", exact=True).select_option("chat")
    button(page.locator("#course"), "Test me").click()
    expect(page.get_by_role("alert")).to_contain_text("No question could be made")
    assert app.sessions.list() == []


def test_a_removed_question_is_shown_as_the_text_that_asked_it(page, app, asked):
    asked("What builds proteins?", answers=["ribosome"])
    app.quiz.remove(app.quiz.list("cells")[0].id)
    expect(form(page)).to_have_count(0)
    expect(page.locator(".message .prose")).to_contain_text("What builds proteins?")
