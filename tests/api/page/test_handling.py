"""The page under real hands: double clicks, Back, scrolling, selecting, copying and renaming."""

import pytest
from playwright.sync_api import expect

from satchel import Chunk
from satchel.base.limits import MAX_NAME_CHARS
from tests.api.page.test_page import ask, button, replies
from tests.support.sidecar import TOKEN

PHONE = {"width": 360, "height": 640}
SELECT = "(element) => getSelection().selectAllChildren(element)"
SELECTED = "getSelection().toString()"


def click_twice(page, target, *, as_one=True):
    """On one spot, whatever comes to lie there. A double tap is not counted `as_one`."""
    target.hover()
    for count in (1, 2 if as_one else 1):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)


def top(target):
    return pytest.approx(target.bounding_box()["y"], abs=1)


def opened(page, app, texts):
    roles = ("user", "assistant")
    app.sessions.save("s", [{"role": roles[n % 2], "content": t} for n, t in enumerate(texts)])
    page.evaluate("location.hash = 'session=s'")
    expect(page.locator(".message").last).to_contain_text(texts[-1])
    return app.session("s")


def test_a_double_click_neither_stops_a_reply_nor_sends_the_next_question(page, app, provider):
    provider.hold_after = 1
    page.keyboard.type("First")
    click_twice(page, button(page, "Send"))
    expect(page.locator(".live .prose")).to_have_text("Hello")
    page.keyboard.type("Second\n")
    expect(page.get_by_role("alert")).to_contain_text("Wait for the reply to end")
    button(page, "Stop").click()
    expect(button(page, "Send")).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.get_by_role("alert")).to_be_empty()
    expect(page.locator("#question")).to_have_value("Second")

    click_twice(page, button(page, "Send"), as_one=False)
    expect(page.locator(".live .prose")).to_have_text("Hello")
    provider.release()
    expect(replies(page)).to_have_text(["Hello", "Hello from the provider."])
    assert len(app.session(app.sessions.list()[0].id).messages(all_branches=True)) == 4


def test_a_test_that_is_open_and_untouched_is_not_made_again(page, app):
    app.quiz.add("cells", "What builds proteins?", answers=["ribosome"])
    page.get_by_label("Topic", exact=True).select_option("cells")
    for _ in range(2):
        button(page.locator("#course"), "Test me").click()
        expect(page.get_by_label("Your answer", exact=True)).to_be_focused()
    assert len(app.sessions.list()) == 1


def test_earlier_messages_and_other_versions_leave_the_reader_in_place(page, app, provider):
    chat = opened(page, app, [f"Line {n}." for n in range(130)])
    more = button(page, "Show more of 30 earlier messages")
    more.scroll_into_view_if_needed()
    first = page.locator(".message", has_text="Line 30.")
    place = top(first)
    more.press("Enter")
    expect(page.locator(".message")).to_have_count(130)
    expect(first).to_be_focused()
    assert first.bounding_box()["y"] == place

    provider.reply = "Another\n\nversion."
    chat.regenerate(chat.messages()[19].id).reply()
    page.reload()  # which forgets how far back it had loaded
    arrow = button(page, "Previous version")
    expect(arrow).to_be_in_viewport()
    place = top(arrow)
    for count in (130, 20):
        arrow.click()
        expect(page.locator(".message")).to_have_count(count)
        assert arrow.bounding_box()["y"] == place


def test_a_redraw_does_not_replace_the_button_that_is_being_pressed(page, app):
    chat = opened(page, app, [f"Line {n}." for n in range(102)])
    more = button(page, "Show more of 2 earlier messages").element_handle()
    chat.append("user", "One more.")
    expect(page.locator(".message", has_text="One more.")).to_have_count(1)
    assert more.evaluate("element => element.isConnected")


def test_a_regeneration_stopped_at_once_brings_back_the_thread_where_it_was(page, app, provider):
    opened(page, app, [f"Line {n}." for n in range(30)])
    provider.hold_after = 0
    button(page, "Regenerate").first.click()
    page.keyboard.press("Escape")
    expect(page.locator(".live")).to_have_count(0)
    expect(button(page, "Regenerate").first).to_be_enabled()
    expect(replies(page)).to_have_count(15)
    expect(replies(page).first).to_be_in_viewport()
    expect(page.locator(".versions")).to_have_count(0)


def test_reasoning_focus_and_selection_outlast_a_stream_and_its_end(page, provider):
    provider.reply = "<think>Let me see.</think> First part.\n\nSecond part, which is longer."
    provider.hold_after = 6
    ask(page, "Why?")
    expect(page.locator(".live .prose")).to_contain_text("Second")
    summary = page.get_by_text("Reasoning")
    summary.click()
    page.get_by_text("First part.").evaluate(SELECT)
    provider.release()
    expect(replies(page)).to_contain_text("which is longer.")
    expect(button(page, "Regenerate")).to_be_enabled()
    expect(page.get_by_text("Let me see.")).to_be_visible()
    expect(summary).to_be_focused()
    assert page.evaluate(SELECTED) == "First part."
    ask(page, "And?")
    expect(replies(page)).to_have_count(2)
    expect(page.get_by_text("Let me see.").first).to_be_visible()


def test_back_closes_what_covers_the_page_and_then_moves_between_sessions(page, app):
    for name in ("One", "Two"):
        app.session(name).append("user", name)
    page.set_viewport_size(PHONE)
    for name in ("One", "Two"):
        button(page, "Sessions").click()
        page.locator("#sessions button", has_text=name).click()
        expect(page.locator("h1")).to_have_text(name)
    page.keyboard.type("Half a thought")

    button(page, "Course").click()
    button(page, "New topic").click()
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("#panel")).to_be_visible()
    page.go_back()
    expect(page.locator("#panel")).to_be_hidden()
    expect(page.locator("h1")).to_have_text("Two")

    button(page, "Rename session").click()
    page.keyboard.press("Escape")  # which must leave no extra step behind
    for step, title in (("back", "One"), ("back", "New session"), ("forward", "One")):
        page.evaluate(f"history.{step}()")
        expect(page.locator("h1")).to_have_text(title)
    page.go_forward()
    expect(page.locator("#question")).to_have_value("Half a thought")


def test_a_touch_screen_gets_large_buttons_and_no_keyboard_unasked(browser, app, api):
    app.session("s").append("user", "Hello")
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as phone:
        page = phone.new_page()
        page.goto(f"{api.base_url}/#token={TOKEN}")
        button(page, "Sessions").tap()
        page.locator("#sessions button").tap()
        assert button(page, "Copy").bounding_box()["height"] >= 40
        expect(page.get_by_role("region", name="Conversation")).to_be_focused()


def test_copy_says_whether_it_worked(page, app):
    opened(page, app, ["Copy **this**"])
    page.evaluate("navigator.clipboard.writeText = () => Promise.reject(), 0")
    button(page, "Copy").click()
    expect(page.get_by_role("alert")).to_contain_text("Select the text")
    page.evaluate("delete navigator.clipboard.writeText")
    button(page, "Copy").click()
    expect(page.locator("#announcer")).to_have_text("Copied.")
    expect(page.get_by_role("alert")).to_be_empty()
    page.locator("#question").press("ControlOrMeta+v")
    expect(page.locator("#question")).to_have_value("Copy **this**")


def test_a_title_that_is_refused_stays_in_its_dialog(page, app):
    opened(page, app, ["Hello"])
    button(page, "Rename session").click()
    dialog, box = page.get_by_role("dialog"), page.get_by_label("Title")
    refusals = {"x" * 2000: f"2,000 characters; the limit is {MAX_NAME_CHARS}", "a\tb": "control"}
    for title, cause in refusals.items():
        box.fill(title)
        box.press("Enter")
        expect(dialog).to_contain_text(cause)
        expect(box).to_have_value(title)
    box.fill("🍎" * MAX_NAME_CHARS)
    box.press("Enter")
    expect(page.locator("h1")).to_have_text("🍎" * MAX_NAME_CHARS)


def test_a_source_names_its_file_and_page_also_on_a_phone(page, app, monkeypatch):
    places = {
        "p. 12, Motion > Forces > Friction": "p. 12, Friction",
        "p. 3": "p. 3",
        "Cells, great and small > Organelles": "Organelles",
        "at 12:30, Light > Lenses": "at 12:30, Lenses",
    }
    name = "A very long name for a file, as teachers give them (final, second edition).pdf"
    chunks = [Chunk(place, "Text", name, place) for place in places]
    monkeypatch.setattr("satchel.Chat.citations", lambda *_: chunks)
    page.set_viewport_size(PHONE)
    opened(page, app, ["Hello"])
    chips = page.get_by_role("group", name="Sources")
    expect(chips.locator("span")).to_have_text([name] * len(places))
    expect(chips.locator("small")).to_have_text(list(places.values()))
    expect(chips.get_by_text("p. 3")).to_be_in_viewport(ratio=1)
