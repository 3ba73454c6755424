"""The topic on screen, the nudges and the reviews: what changes them, and what must not."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from satchel.client import progress
from tests.api.page.test_page import ask, button, replies


@pytest.fixture
def app(app):
    app.topics.add_text("biology", "Cells divide by mitosis.", source="cells")
    app.topics.add_text("optics", "A convex lens bends light to its focus.", source="lenses")
    return app


def choose(page, control, value):
    page.get_by_label(control, exact=True).select_option(value)


def name_it(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def test_another_topic_leaves_the_open_session_with_its_own(page, app):
    def come_back():
        expect(page.locator("h1")).to_have_text("New session")
        page.locator("#sessions button").click()
        expect(page.get_by_role("group", name="Sources")).to_contain_text("lenses")
        expect(page.locator("#topic")).to_have_value("optics")

    choose(page, "Topic", "optics")
    ask(page, "What does a convex lens do to light?")
    expect(replies(page)).to_have_count(1)
    button(page, "New topic").click()
    name_it(page, "Name", "history")
    expect(page.locator("#topic")).to_have_value("history")
    come_back()
    choose(page, "Topic", "biology")
    come_back()
    assert [each.topic for each in app.sessions.list()] == ["optics"]


def test_a_reload_and_a_new_session_keep_the_topic(page, app):
    for topic, heading in (("optics", "optics"), ("", "No topic")):
        choose(page, "Topic", topic)
        page.reload()
        expect(page.locator("#course h2")).to_have_text(heading)
        expect(page.locator("#topic")).to_have_value(topic)
    app.session("s", topic="optics", mode="socratic").append("user", "About lenses")
    page.locator("#sessions button").click()
    expect(page.locator("h1")).to_have_text("About lenses")
    button(page, "New session").click()
    expect(page.locator(".welcome h2")).to_have_text("optics")
    expect(page.locator("#mode")).to_have_value("socratic")


@pytest.mark.parametrize(("control", "value"), [("Mode", "chat"), ("Topic", "")])
def test_a_lesson_goes_back_to_plain_chat(page, app, control, value):
    app.session("s", topic="optics", mode="socratic").append("user", "About lenses")
    page.locator("#sessions button").click()
    expect(page.locator("#mode")).to_have_value("socratic")
    choose(page, control, value)
    expect(page.locator("#course h2")).to_have_text("No topic")
    expect(page.locator("#mode")).to_have_value("chat")
    assert app.sessions.get("s").type == "chat"


def test_a_topic_is_renamed_and_deleted(page, app):
    button(page, "Rename topic").click()
    name_it(page, "Title", "<b>Life</b>")
    expect(page.locator("#topic option:checked")).to_have_text("<b>Life</b>")
    button(page, "New topic").click()
    name_it(page, "Name", "biology")
    expect(page.locator("#course h2")).to_have_text("biology")
    assert app.topics.get("biology").title == "<b>Life</b>"
    button(page, "Delete topic").click()
    button(page, "Delete").click()
    expect(page.locator("#topic option")).to_have_text(["No topic", "<b>Life</b>", "optics"])
    assert [each.name for each in app.topics.list()] == ["biology", "optics"]


def test_each_gap_has_a_nudge_that_stays_dismissed(page, provider):
    provider.reply = "Hm. [PREREQUISITE_GAP: atoms] [PREREQUISITE_GAP: Proteins]"
    ask(page, "How do cells divide?")
    nudged = page.locator("#nudge strong")
    expect(nudged).to_have_text(["atoms", "Proteins"])
    button(page, "Dismiss the suggestion").last.dblclick()
    expect(nudged).to_have_text(["atoms"])
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(nudged).to_have_text(["atoms"])


def test_a_review_that_falls_due_appears_unasked(page, app, monkeypatch):
    class NextYear(datetime):
        now = staticmethod(lambda _: datetime.now(UTC) + timedelta(days=365))

    app.progress.record("biology", "Explain mitosis", "correct")
    page.clock.install()
    page.reload()
    expect(page.locator("#mastery")).to_contain_text("50% · due ")
    expect(page.locator("#reviews")).to_be_hidden()
    monkeypatch.setattr(progress, "datetime", NextYear)
    page.clock.fast_forward("01:00")
    expect(page.locator("#reviews")).to_contain_text("Explain mitosis")


def test_a_reply_that_the_course_gave_nothing_for_says_so(page):
    ask(page, "How do cells divide?")
    expect(replies(page)).to_have_count(1)
    ask(page, "Who won the football world cup in Argentina?")
    expect(replies(page)).to_have_count(2)
    expect(page.locator(".message").last).to_contain_text("Not from the course")
    expect(page.locator(".ungrounded")).to_have_count(1)
