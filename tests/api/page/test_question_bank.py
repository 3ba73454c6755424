"""A topic's questions and steps in the course panel."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.api.page.test_page import button
from tests.api.page.test_studying import NOTES, home, upload  # noqa: F401

GIFT = """\
What builds proteins? {=ribosome}

Which stores water? {~Femur ~Nucleus}

How many nuclei does mitosis make? {#2}
"""
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.fixture
def app(app):
    app.topics.add_text("cells", NOTES, source="notes.md")
    return app


def test_question_files_go_in_with_their_skipped_lines_and_come_out(page, app):
    dialog = page.get_by_role("dialog")
    upload(page, "Add a question file", "cells.gift", GIFT)
    expect(dialog).to_contain_text("2 questions added, 1 skipped")
    expect(dialog.get_by_role("listitem")).to_contain_text("Line 3: ")
    expect(dialog.get_by_role("listitem")).to_contain_text("right answer")
    page.keyboard.press("Escape")
    page.evaluate(DROP, ["More.CSV", "question,answer\nWhat halves chromosomes?,meiosis\n"])
    expect(dialog).to_contain_text("1 question added")
    page.keyboard.press("Escape")
    expect(page.locator("#questions h2 span")).to_have_text("3")
    with page.expect_download() as download:
        button(page, "Export as GIFT").click()
    assert download.value.suggested_filename == "cells.gift"
    assert Path(download.value.path()).read_text("utf-8") == app.quiz.export_text("cells", "gift")


def test_questions_are_generated_with_no_model(page, app):
    button(page, "Generate").click()
    expect(page.locator("#questions")).to_contain_text("Made ")
    expect(page.locator("#questions h2 span")).to_have_text(str(len(app.quiz.list("cells"))))


def test_a_large_topic_keeps_the_panel_short_and_is_looked_through(page, app):
    app.topics.describe("cells", rubric=[f"Objective {n}" for n in range(400)])
    rows = "".join(f"What is item {n} called?,secret\n" for n in range(1000))
    app.quiz.add_bytes("cells", f"question,answer\n{rows}".encode(), "many.csv")
    expect(page.locator("#questions h2 span")).to_have_text("1,000")
    expect(page.locator("#mastery li")).to_have_count(6)

    listing = page.get_by_role("dialog", name="Questions")
    button(page, "Look through").click()
    expect(listing.get_by_role("status")).to_have_text("30 of 1,000")
    expect(listing).not_to_contain_text("secret")
    page.keyboard.type("item 777")
    button(listing, "Remove question").click()
    button(page, "Remove").click()
    expect(listing.get_by_role("status")).to_have_text("0 of 0")
    page.keyboard.press("Escape")
    expect(page.locator("#questions h2 span")).to_have_text("999")

    button(page, "All 400 steps").click()
    page.keyboard.type("399")
    button(page, "Test me: Objective 399").click()
    expect(page.locator("h1")).to_have_text("Test: Objective 399")
    expect(page.locator("#mastery li").last).to_contain_text("Objective 399")
