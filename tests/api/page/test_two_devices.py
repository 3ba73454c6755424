"""The page of a device whose account has another, through a real server."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.api.page.test_page import ask, button, replies
from tests.support.pairs import chatting_pair, settle, thread
from tests.support.sidecar import serving


@pytest.fixture
def pair(device, provider):
    return chatting_pair(device, provider, "laptop", "desktop")


@pytest.fixture
def page_of(pair, visit):
    def open_page(app):
        page = visit(str(stack.enter_context(serving(app)).base_url))
        stack.callback(page.close)
        page.locator("#sessions button").first.click()
        expect(replies(page).first).to_be_visible()
        return page

    with ExitStack() as stack:
        yield open_page


def questions(page):
    return page.locator(".message.user .typed")


def test_both_pages_show_what_was_asked_apart_and_whose_it_is(pair, page_of):
    pages = [page_of(app) for app in pair]
    for page, asked in zip(pages, (["a1", "a2"], ["b1", "b2", "b3"]), strict=True):
        for question in asked:
            ask(page, question)
            expect(replies(page).last).to_have_text(f"re {question}")
    settle(*pair)
    for page in pages:
        expect(questions(page)).to_have_text(thread(pair[0])[::2])
        expect(page.locator("#status")).to_contain_text("Everything is synced")
    expect(pages[0].locator(".user .device")).to_have_text(["From desktop"] * 3)
    expect(pages[1].locator(".user .device")).to_have_text(["From laptop"] * 3)


def test_a_streaming_reply_stays_when_a_sync_lands(pair, page_of, provider):
    a, b = pair
    b.session("s").send("b1")
    page = page_of(a)
    provider.hold_after = 1
    ask(page, "a1")
    expect(page.locator(".live .prose")).to_have_text("re")
    settle(b, a)
    expect(questions(page)).to_have_count(3)
    expect(page.locator(".live .prose")).to_have_text("re")
    provider.release()
    expect(replies(page)).to_have_count(3)
    expect(replies(page)).to_have_text([f"re {question}" for question in thread(a)[::2]])


def test_a_question_that_waits_on_another_device_says_so_and_can_be_asked_here(
    pair, page_of, provider
):
    a, b = pair
    provider.stop()
    a.session("s").send("queued")
    settle(a, b)
    provider.start()
    page = page_of(b)
    expect(page.get_by_text("waits for its answer on laptop")).to_be_visible()
    button(page, "Ask again").click()
    expect(replies(page).last).to_have_text("re queued")
    expect(page.get_by_text("waits for its answer")).to_have_count(0)


def test_messages_that_a_delete_had_not_seen_are_offered_and_kept(pair, page_of):
    a, b = pair
    page = page_of(a)
    ask(page, "unseen")
    expect(replies(page)).to_have_count(2)
    b.sessions.clear("s")
    settle(b, a)
    expect(page.get_by_role("alert")).to_contain_text("deleted elsewhere")
    button(page, "Show them").click()
    expect(questions(page)).to_have_text(["unseen"])
    expect(page.get_by_role("alert")).to_be_empty()
    button(page, "Keep and sync").click()
    expect(page.locator("#notice")).to_be_hidden()
    settle(a, b)
    assert [each.title for each in b.sessions.list()] == ["unseen"]


def test_a_search_hit_or_another_version_moves_no_other_device(pair, page_of):
    a, b = pair
    a.session("s").edit(a.session("s").messages()[0].id, "reworded").reply()
    settle(a, b)
    page = page_of(a)
    page.get_by_label("Search messages").fill("start")
    expect(page.locator("#sessions small").first).to_contain_text("start")
    page.locator("#sessions button").first.click()
    expect(questions(page)).to_have_text(["start"])
    assert thread(a)[0] == "reworded"
    button(page, "Back to the current one").click()
    expect(questions(page)).to_have_text(["reworded"])

    button(page, "Previous version").click()
    expect(questions(page)).to_have_text(["start"])
    settle(a, b)
    assert thread(b)[0] == "reworded"


def test_after_signing_out_the_page_says_whose_sessions_are_open(pair, page_of):
    page, account = page_of(pair[0]), pair[0].status().account
    pair[0].logout()
    expect(page.locator("#status")).to_contain_text(f"These are the sessions of {account}")
