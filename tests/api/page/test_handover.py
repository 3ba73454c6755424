"""The page when the provider goes and comes back, with the real small model standing in."""

import pytest
from playwright.sync_api import expect

from tests.api.page.test_page import ask, button, replies
from tests.support.homes import cloud, configure, local


@pytest.fixture
def home(tmp_path, provider, model_file):
    return configure(tmp_path / "home", cloud=cloud(provider), local=local(model_file, 256))


def test_a_broken_reply_keeps_its_words_shows_its_seam_and_can_be_improved(page, provider):
    provider.reply, provider.hold_after = "🍎 **One**, two, three, four, five", 4
    ask(page, "Count to five.")
    expect(page.locator(".live")).to_contain_text("three,")
    provider.stop()
    expect(page.get_by_role("img", name="local wrote from here on")).to_be_visible()
    page.keyboard.press("Escape")
    expect(replies(page)).to_contain_text("🍎 One, two, three, ")

    page.reload()
    before_the_seam = "seam => seam.previousSibling.textContent"
    assert page.locator(".seam").evaluate(before_the_seam) == ", two, three,"
    expect(page.locator(".backend")).to_have_text(["cloud", "local"])
    expect(page.get_by_text("Fallback")).to_be_visible()
    expect(button(page, "Improve")).to_have_count(0)

    provider.release()
    provider.reply = "A better reply."
    provider.start()
    button(page, "Improve").click()
    expect(replies(page)).to_have_text("A better reply.")
    expect(page.get_by_text("Fallback")).to_have_count(0)
    button(page, "Previous version").click()
    expect(replies(page)).to_contain_text("three,")


def test_typing_sends_a_draft_that_is_not_stored(page, app, provider):
    def has_the_draft(response):
        return response.url.endswith("/draft") and "What is mome" in response.request.post_data

    with page.expect_response(has_the_draft) as answered:
        page.get_by_label("Message", exact=True).fill("What is mome")
    assert (answered.value.status, app.sessions.list(), provider.requests) == (204, [], [])
