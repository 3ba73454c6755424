"""What the page asks and tells while files are added."""

import threading

import pytest
from playwright.sync_api import expect

from tests.api.page.test_page import button
from tests.api.page.test_question_bank import DROP
from tests.documents.makers import lines, pdf
from tests.support.slow_reader import WARNING, slow_reader


@pytest.fixture
def app(app):
    app.topics.add_text("t", "First.", source="notes.md")
    return app


def add(page, name, content):
    with page.expect_file_chooser() as chooser:
        button(page, "Add files").click()
    chooser.value.set_files({"name": name, "mimeType": "x/y", "buffer": content})


def answer(page, label, option):
    page.get_by_label(label).select_option(option)
    page.get_by_role("dialog").get_by_role("button", name="Add").click()


def held(app):
    return {chunk.source: chunk.text for chunk in app.topics.chunks("t")}


def test_a_second_file_of_one_name_erases_the_first_only_if_asked_to(page, app):
    dialog, sources = page.get_by_role("dialog"), page.locator("#material li")
    add(page, "notes.md", b"First.")
    expect(dialog).to_contain_text("notes.md: already there.")
    page.keyboard.press("Escape")
    add(page, "notes.md", b"Cancelled.")
    button(dialog, "Cancel").click()
    add(page, "notes.md", b"Second.")
    answer(page, "What should happen?", "keep_both")
    expect(sources).to_have_count(2)
    assert held(app) == {"notes.md": "First.", "notes (2).md": "Second."}
    add(page, "notes.md", b"# A\n\nThird.\n\n# B\n\nFourth.")
    answer(page, "What should happen?", "replace")
    expect(sources.filter(has_text="notes.md")).to_contain_text("2 passages")


def test_a_password_an_encoding_and_a_spreadsheets_use_are_asked_for(page, app):
    addresses, sources = [], page.locator("#material li")
    page.on("request", lambda sent: addresses.append(sent.url))
    add(page, "exam.pdf", pdf(lines("Light bends."), password="sesame 1 "))
    for label, typed in (("Password", "guess"), ("That password is wrong", "sesame 1 ")):
        page.get_by_role("dialog").get_by_label(label).fill(typed)
        page.keyboard.press("Enter")
    expect(sources).to_have_count(2)
    assert not any("sesame" in each or "guess" in each for each in addresses)

    add(page, "a.txt", "Žába".encode("cp1250"))
    expect(page.locator("option[value=cp1250]")).to_have_text("Žába (Central European)")
    answer(page, "Which reads right?", "cp1250")
    expect(sources).to_have_count(3)
    assert held(app)["a.txt"] == "Žába"

    page.evaluate(DROP, ["metals.csv", "Fe,iron\nCu,copper\n"])
    with page.expect_request("**/sources/metals.csv?*"):
        answer(page, "Add it as", "material")


def test_a_slow_file_shows_its_progress_and_then_its_warnings(page, monkeypatch):
    slow_reader(monkeypatch, finish := threading.Event())
    add(page, "scan.txt", b"Waves carry energy.")
    expect(page.get_by_role("progressbar", name="Reading scan.txt")).to_have_attribute("value", "1")
    finish.set()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(": ".join(WARNING))
    expect(page.locator("#material progress")).to_have_count(0)
