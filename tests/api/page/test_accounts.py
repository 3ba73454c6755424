"""The account menu: joining, signing in and out, and sharing a computer."""

import pytest
from playwright.sync_api import expect

from satchel import Satchel
from satchel.server.accounts import Accounts
from satchel.server.database import default_url, open_database
from tests.api.page.test_page import ask, button, replies
from tests.support.classroom import LoopbackHub


@pytest.fixture
def hub(tmp_path):
    with LoopbackHub(tmp_path / "hub") as running:
        yield running


def choose(page, label):
    if not page.locator("#account").is_visible():
        page.locator("#open-account").click()
    page.locator("#account").get_by_role("button", name=label).click()


def form(page):
    return page.locator("#dialog")


def enter(page, fields):
    for label, text in fields.items():
        form(page).get_by_label(label).fill(text)
    page.keyboard.press("Enter")


def test_joining_keeps_the_form_until_the_code_is_right(hub, page):
    code = hub.invite("ana")
    page.locator("#question").fill("Half a thought")
    choose(page, "Join with a code")
    expect(page.locator("#account .actions button")).to_have_count(4)  # none for a class
    enter(page, {"Join code": code[:-1]})
    expect(form(page).get_by_role("status")).to_contain_text("mistyped")
    form(page).get_by_text("If the hub is not found").click()
    enter(page, {"Join code": code.lower().replace("-", " "), "Address": "ftp://hub"})
    expect(form(page).get_by_role("status")).to_contain_text("Your teacher sees it under Account")
    enter(page, {"Address": hub.url})
    expect(page.locator("#account")).to_contain_text("Signed in as ana")
    expect(button(page, "Invite")).to_have_count(0)
    page.go_back()
    expect(page.locator("#account")).to_be_hidden()
    expect(page.locator("#question")).to_have_value("Half a thought")


@pytest.fixture
def hub_gone(hub, home):
    with Satchel(home, background=False) as shared:
        for name in ("ben", "ana"):
            shared.join(hub.invite(name), hub.url)
    hub.stop()


def test_changing_learner_offline_leaves_nothing_of_the_former_one(hub, hub_gone, app, api, visit):
    page = visit(str(api.base_url))
    expect(page.locator("#open-account")).to_have_text("ana")
    ask(page, "A secret")
    expect(replies(page)).to_have_count(1)
    (session,) = app.sessions.list()
    button(page, "New session").click()
    page.locator("#question").fill("A secret draft")
    other = visit(str(api.base_url), f"test-token&session={session.id}")
    expect(replies(other)).to_have_count(1)

    choose(page, "ben")
    for tab in (page, other):
        expect(tab.locator("#open-account")).to_have_text("ben")
        expect(tab.locator("#sessions")).to_have_text("No sessions yet.")
        expect(tab.locator("#question")).to_have_value("")
        assert "secret" not in tab.content()
        assert session.id not in tab.url
    other.close()
    page.evaluate("history.go(-2)")
    page.wait_for_function("() => navigation.currentEntry.index === 0")
    expect(page.locator("#open-account")).to_have_text("ben")
    assert session.id not in page.url

    app.accounts.switch("ana")  # as the command line would
    expect(page.locator("#question")).to_have_value("A secret draft")

    choose(page, "Find the hub")
    enter(page, {"Address": hub.start().url})
    expect(page.locator("#status")).to_contain_text("Everything is synced")
    page.close()


def test_signing_out_or_locking_hides_the_chats_and_lets_others_in(hub, app, api, visit):
    app.join(hub.invite("ana"), hub.url)
    app.session("s").append("user", "A secret")
    with open_database(default_url(hub.home)) as engine:
        token = Accounts(engine).issue("ana")
    page = visit(str(api.base_url), "test-token&session=s")
    expect(page.locator("h1")).to_have_text("A secret")
    choose(page, "Sign out")
    form(page).get_by_role("button", name="Sign out").click()
    expect(page.locator("#account.gate h2")).to_have_text("Who is learning?")
    assert "secret" not in page.content()
    assert "session" not in page.url

    choose(page, "Sign in with a token")
    enter(page, {"Address of": "http://chat.invalid", "Token": token})
    expect(form(page).get_by_role("status")).to_contain_text("tick “Allow plain HTTP” under More")
    expect(form(page).get_by_label("Allow plain HTTP")).to_be_visible()
    enter(page, {"Address of": hub.url})
    expect(page.locator("#sessions")).to_contain_text("A secret")
    assert app.status().account == "ana"

    app.lock("four words and more")
    choose(page, "Close my chats")
    expect(page.get_by_text("The chats of ana are locked")).to_be_visible()
    button(page, "Join with a code").click()
    enter(page, {"Join code": hub.invite("ben")})
    expect(page.locator("#open-account")).to_have_text("ben")
    page.close()
