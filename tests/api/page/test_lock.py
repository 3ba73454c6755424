"""Two learners at one browser: the passphrase, and what each has typed."""

from playwright.sync_api import expect

from satchel.base import keys
from tests.client.lock.conftest import PHRASE, SECRET, sign_in
from tests.support.waiting import eventually


def choose(page, label):
    if not page.locator("#account").is_visible():
        page.locator("#open-account").click()
    page.get_by_role("button", name=label).click()


def type_and_enter(page, *texts):
    boxes = page.locator("dialog.lock input")
    expect(boxes).to_have_count(len(texts))
    for place, text in enumerate(texts):
        boxes.nth(place).fill(text)
    boxes.last.press("Enter")


def test_a_learner_locks_leaves_and_comes_back_to_their_draft(app, api, visit, monkeypatch):
    monkeypatch.setattr(keys, "_ROUNDS", 1)
    sign_in(app, "ben")
    sign_in(app, "ada")
    app.logout()
    page = visit(str(api.base_url))
    box, dialog = page.locator("#question"), page.locator("dialog.lock")
    expect(page.locator("#status")).to_contain_text("ada")
    box.fill(SECRET)
    eventually(lambda: "draft" in page.evaluate("JSON.stringify(localStorage)"))
    assert SECRET not in page.evaluate("JSON.stringify(localStorage)")

    choose(page, "Set a passphrase")
    type_and_enter(page, PHRASE, "slip")
    expect(dialog).to_contain_text("differ")
    type_and_enter(page, PHRASE, PHRASE)
    expect(dialog).to_have_count(0)
    choose(page, "Close my chats")
    expect(dialog).to_contain_text("The chats of ada are locked")
    page.keyboard.press("Escape")
    type_and_enter(page, "wrong")
    expect(dialog).to_contain_text("That passphrase is wrong")

    dialog.get_by_role("button", name="ben").click()
    expect(page.locator("#status")).to_contain_text("Offline")
    expect(box).to_have_value("")

    with app._seat.steady():  # so that the page sees only the outcome
        app.accounts.switch("ada", passphrase=PHRASE)
        app.lock("new", current=PHRASE)
        app.close_store()
    type_and_enter(page, "new")
    expect(box).to_have_value(SECRET)
