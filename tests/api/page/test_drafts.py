"""What is typed and not sent: in two tabs, in a tab that closes, and across a restart."""

import pytest
from playwright.sync_api import expect

from satchel.api.app import create_api
from satchel.api.guard import Access
from satchel.base.http import in_background, listen, url_of
from tests.api.page.test_page import replies
from tests.support.waiting import eventually


def box(page):
    return page.locator("#question")


def test_the_box_takes_no_text_before_the_page_can_keep_it(page):
    held = []
    page.route("**/topics", lambda route: held.append(route), times=1)
    with page.expect_request("**/topics"):
        page.reload()
    expect(box(page)).to_be_disabled()
    eventually(lambda: page.evaluate("true") and held)[0].continue_()
    expect(box(page)).to_be_focused()


def test_each_tab_has_its_own_draft_and_a_closed_one_hands_it_on(page, app, api, visit):
    def another_tab():
        tab = visit(str(api.base_url))
        expect(tab.locator(".welcome")).to_be_visible()
        return tab

    box(page).fill("Mine")
    other = another_tab()
    expect(box(other)).to_have_value("")
    box(other).fill("Theirs")
    page.reload()
    expect(box(page)).to_have_value("Mine")
    box(page).press("Enter")
    expect(replies(page)).to_have_count(1)
    other.reload()
    expect(box(other)).to_have_value("Theirs")

    other.close()
    eventually(lambda: page.evaluate("navigator.locks.query().then((l) => l.held.length)") == 1)
    page.get_by_role("button", name="New session").click()
    expect(box(page)).to_have_value("Theirs")


def test_a_draft_that_the_last_release_kept_is_still_there(page):
    page.evaluate("localStorage['draft / '] = 'From before'")
    page.reload()
    expect(box(page)).to_have_value("From before")


@pytest.mark.parametrize("into", ["the address bar", "the box"])
def test_after_a_restart_the_tab_takes_the_new_address(app, visit, monkeypatch, into):
    monkeypatch.setattr("satchel.base.http.SHUTDOWN_SECONDS", 0)
    with listen("127.0.0.1", 0) as first:
        address, url = first.getsockname(), url_of(first)
        with in_background(create_api(app, Access("old")), first):
            app.session("s").append("user", "Earlier")
            page = visit(url, "old&session=s")
            expect(page.locator("h1")).to_have_text("Earlier")
    page.keyboard.type("Half a")
    with listen(*address) as second, in_background(create_api(app, Access("new")), second):
        expect(page.get_by_role("dialog")).to_contain_text("Satchel was restarted")
        page.keyboard.type(" thought")
        if into == "the box":
            page.reload()
            page.get_by_label("Paste the new address").fill(f"Satchel's page: {url}/#token=new")
            page.keyboard.press("Enter")
        else:
            page.goto(f"{url}/#token=new")
        expect(page.get_by_role("dialog")).to_be_hidden()
        expect(box(page)).to_have_value("Half a thought")
        page.keyboard.press("Enter")
        expect(replies(page)).to_have_count(1)
        assert page.url == f"{url}/#session=s"
        page.close()
    assert app.session("s").messages()[1].content == "Half a thought"
