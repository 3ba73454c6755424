"""What the page says of questions that wait, and of replies that end early."""

from playwright.sync_api import expect

from satchel import Satchel, StoreError
from satchel.chat import sessions
from satchel.chat.journal import Journal
from satchel.chat.options import TurnOptions
from tests.api.page.test_page import ask, button, replies
from tests.support.sidecar import serving


def test_stopping_the_answer_to_a_queued_question_keeps_its_text(page, app, provider):
    provider.stop()
    ask(page, "Anyone there?")
    expect(page.get_by_text("No backend is in reach")).to_be_visible()
    provider.hold_after = 2
    provider.start()
    expect(page.locator(".live .prose")).to_have_text("Hello from")
    button(page, "Stop").click()
    expect(replies(page)).to_have_text(["Hello from"])
    expect(page.get_by_text("Stopped")).to_be_visible()
    assert (app.status().queued, len(provider.requests)) == (0, 1)


def test_a_wrong_key_is_named_until_it_is_mended(page, app, provider):
    provider.api_key = "another"
    ask(page, "Hello?")
    expect(page.locator(".message .quiet")).to_contain_text("key")
    expect(page.get_by_role("alert")).to_contain_text("key")
    expect(page.get_by_text("No backend is in reach")).to_have_count(0)
    provider.api_key = None
    app.answer_queued()
    expect(replies(page)).to_have_count(1)
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_broken_connection_is_put_in_words(app, provider):
    provider.stop()
    [notice] = app.session("s").send("Hello?").notices
    assert "Connection refused" in notice
    assert "Errno" not in notice


def test_a_crash_is_not_called_a_stop(home, visit):
    with Satchel(home, background=False) as app:
        store = app._current().store
        journal = Journal(store)
        with sessions.edit(store, "s") as session:
            question = session.follow_up({"role": "user", "content": "Hello?"})
            staged = journal.stage(session, question, TurnOptions())
        journal.save_partial(staged, "cloud", "Half a")
        journal.close()  # as the death of its process would
    with Satchel(home) as app, serving(app) as api:
        page = visit(str(api.base_url))
        page.locator("#sessions button").click()
        expect(replies(page)).to_have_text(["Half a"])
        expect(page.locator(".assistant .marks")).to_contain_text("Cut off by a crash")
        page.close()


def test_a_reply_that_finds_no_room_stays_in_sight_until_it_is_stored(page, monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "commit", full)
        ask(page, "Hello?")
        expect(page.get_by_role("alert")).to_contain_text("The disk is full")
        expect(page.locator("#send")).to_be_visible()
        expect(page.locator(".live")).to_contain_text("Hello from the provider.")
        expect(page.locator(".live")).to_contain_text("Not saved yet")
    expect(replies(page)).to_have_text(["Hello from the provider."])
    expect(page.locator(".live")).to_have_count(0)
    expect(page.get_by_role("alert")).to_be_empty()
